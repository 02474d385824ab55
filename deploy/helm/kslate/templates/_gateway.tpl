{{- define "kslate.gatewayArgs" -}}
{{- $identity := .Values.identity }}
- serve
- --listen={{ .Values.listenHost }}:8080
{{- if .Values.grpc.enabled }}
- --grpc-listen={{ .Values.listenHost }}:9090
{{- end }}
{{- if eq .Values.store.kind "postgres" }}
- --no-worker
- --wait-for-classes
{{- else }}
{{- /* A folder below the mount, which kslate creates for its own user alone. */}}
- --store=/var/lib/kslate/store
{{- if .Values.controller.enabled }}
- --controller
- --namespace={{ include "kslate.watchedNamespace" . }}
{{- end }}
{{- end }}
{{- if .Values.policy.configMap }}
- --policy=/etc/kslate/policy
{{- end }}
- --identity={{ include "kslate.providers" . }}
- --identity-cache={{ $identity.cache }}
{{- if $identity.serviceAccounts.enabled }}
- {{ print "--k8s-audience=" $identity.serviceAccounts.audience | quote }}
{{- end }}
{{- if $identity.oidc.issuers }}
{{- range $alias, $url := $identity.oidc.issuers }}
- {{ printf "--oidc-issuer=%s=%s" $alias $url | quote }}
{{- end }}
{{- range $identity.oidc.audiences }}
- {{ print "--oidc-audience=" . | quote }}
{{- end }}
- {{ print "--oidc-claim=" $identity.oidc.claim | quote }}
{{- if $identity.oidc.caConfigMap }}
- --oidc-ca=/etc/kslate/oidc-ca/ca.crt
{{- end }}
{{- end }}
{{- if $identity.apiKeys.secret }}
- --apikeys=/etc/kslate/apikeys/{{ $identity.apiKeys.key }}
{{- end }}
{{- if $identity.mtls.caConfigMap }}
- --client-ca=/etc/kslate/client-ca/ca.crt
{{- end }}
{{- if .Values.tls.secret }}
- --tls-cert=/etc/kslate/tls/tls.crt
- --tls-key=/etc/kslate/tls/tls.key
{{- end }}
{{- if .Values.signingKey.secret }}
- --signing-key=/etc/kslate/signing/{{ .Values.signingKey.key }}
{{- end }}
{{- with .Values.publicUrl }}
- {{ print "--public-url=" . | quote }}
{{- end }}
{{- end -}}

{{- define "kslate.gatewayPod" -}}
{{- $embedded := eq .Values.store.kind "embedded" -}}
{{- $identity := .Values.identity -}}
{{- $volumes := list -}}
{{- range $name, $secret := dict "apikeys" $identity.apiKeys.secret "signing" .Values.signingKey.secret "tls" .Values.tls.secret -}}
{{- if $secret }}{{ $volumes = append $volumes (dict "name" $name "secret" (dict "secretName" $secret)) }}{{ end -}}
{{- end -}}
{{- $maps := dict "policy" .Values.policy.configMap "oidc-ca" $identity.oidc.caConfigMap "client-ca" $identity.mtls.caConfigMap -}}
{{- range $name, $map := $maps -}}
{{- if $map }}{{ $volumes = append $volumes (dict "name" $name "configMap" (dict "name" $map)) }}{{ end -}}
{{- end -}}
{{- /* Whole folders, since a subPath mount never sees an update. */ -}}
{{- $mounts := list -}}
{{- range $volumes -}}
{{- $mounts = append $mounts (dict "name" .name "mountPath" (print "/etc/kslate/" .name) "readOnly" true) -}}
{{- end -}}
{{- if $embedded }}{{ $mounts = append $mounts (dict "name" "data" "mountPath" "/var/lib/kslate") }}{{ end -}}
{{- include "kslate.pod" (dict
  "root" .
  "component" "gateway"
  "account" (include "kslate.name" .)
  "callsApi" (or $identity.serviceAccounts.enabled (and $embedded .Values.controller.enabled))
  "scheme" (ternary "http" "https" (empty .Values.tls.secret))
  "args" (include "kslate.gatewayArgs" . | fromYamlArray)
  "mounts" $mounts
  "volumes" $volumes
  "grpc" .Values.grpc.enabled
  "pauseBeforeStop" (not $embedded)) -}}
{{- end -}}
