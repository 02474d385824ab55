{{/* Short enough for a suffix, and for the revision hash that a StatefulSet appends in a label. */}}
{{- define "kslate.name" -}}
{{- ternary .Release.Name (printf "%s-kslate" .Release.Name) (contains "kslate" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "kslate.selector" -}}
app.kubernetes.io/name: kslate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "kslate.labels" -}}
{{ include "kslate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Takes the root and a name. */}}
{{- define "kslate.metadata" -}}
{{- $root := first . -}}
name: {{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels: {{- include "kslate.labels" $root | nindent 2 }}
{{- end -}}

{{- define "kslate.watchedNamespace" -}}
{{- .Values.controller.namespace | default .Release.Namespace -}}
{{- end -}}

{{- define "kslate.replicas" -}}
{{- $default := ternary 2 1 (eq .Values.store.kind "postgres") -}}
{{- ternary $default .Values.gateway.replicas (kindIs "invalid" .Values.gateway.replicas) | int -}}
{{- end -}}

{{- define "kslate.providers" -}}
{{- with .Values.identity -}}
{{- $providers := list -}}
{{- if .serviceAccounts.enabled }}{{ $providers = append $providers "k8s-sa" }}{{ end -}}
{{- if .oidc.issuers }}{{ $providers = append $providers "oidc" }}{{ end -}}
{{- if .apiKeys.secret }}{{ $providers = append $providers "apikey" }}{{ end -}}
{{- if .mtls.caConfigMap }}{{ $providers = append $providers "mtls" }}{{ end -}}
{{- join "," $providers -}}
{{- end -}}
{{- end -}}

{{/*
The pod of a gateway or a worker. Takes root, component, account, callsApi, scheme, args, mounts and volumes, and
optionally grpc and pauseBeforeStop.
*/}}
{{- define "kslate.pod" -}}
{{- $values := .root.Values -}}
{{- $own := get $values .component -}}
{{- $annotations := dict -}}
{{- if $values.metrics.annotations -}}
{{- $annotations = dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080" "prometheus.io/scheme" .scheme -}}
{{- end -}}
{{- $env := $own.extraEnv -}}
{{- if eq $values.store.kind "postgres" -}}
{{- $url := dict "name" $values.store.postgres.secret "key" $values.store.postgres.key -}}
{{- $env = prepend $env (dict "name" "KSLATE_STORE" "valueFrom" (dict "secretKeyRef" $url)) -}}
{{- end -}}
metadata:
  labels:
    {{- include "kslate.labels" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
    {{- with $own.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with merge (dict) $own.podAnnotations $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ .account }}
  automountServiceAccountToken: {{ .callsApi }}
  enableServiceLinks: false
  # The pause before a stop, and the 20 seconds that requests in progress are given.
  terminationGracePeriodSeconds: 35
  securityContext: {{- toYaml $values.podSecurityContext | nindent 4 }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
  {{- with get $own $key }}
  {{ $key }}: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  containers:
    - name: kslate
      image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: {{- concat .args (list (print "--log-level=" $values.logLevel)) $own.extraArgs | toYaml | nindent 8 }}
      {{- with $env }}
      env: {{- toYaml . | nindent 8 }}
      {{- end }}
      ports:
        - { name: http, containerPort: 8080 }
        {{- if .grpc }}
        - { name: grpc, containerPort: 9090 }
        {{- end }}
      startupProbe:
        httpGet: { path: /healthz, port: http, scheme: {{ upper .scheme }} }
        periodSeconds: 2
        failureThreshold: 300
      livenessProbe:
        httpGet: { path: /healthz, port: http, scheme: {{ upper .scheme }} }
        timeoutSeconds: 5
      readinessProbe:
        httpGet: { path: /readyz, port: http, scheme: {{ upper .scheme }} }
        periodSeconds: 5
        timeoutSeconds: 5
      {{- if .pauseBeforeStop }}
      # Connections keep arriving until every node has heard that the pod is leaving.
      lifecycle:
        preStop:
          exec: { command: [sleep, "5"] }
      {{- end }}
      resources: {{- toYaml $own.resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
        {{- with concat .mounts $own.extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    - { name: tmp, emptyDir: {} }
    {{- with concat .volumes $own.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end -}}
