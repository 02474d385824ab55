{{- $embedded := eq .Values.store.kind "embedded" }}
{{- if and $embedded (gt (include "kslate.replicas" . | int) 1) }}
{{- fail "an embedded store has one writer: for more gateway.replicas, set store.kind to postgres" }}
{{- end }}
{{- if and $embedded .Values.store.postgres.secret }}
{{- fail "store.postgres.secret is set, but store.kind is embedded" }}
{{- end }}
{{- if not (or $embedded .Values.store.postgres.secret) }}
{{- fail "store.postgres.secret must name the Secret that holds the database's URL" }}
{{- end }}
{{- if not (include "kslate.providers" .) }}
{{- fail "no identity provider is on, so nobody could call the gateway" }}
{{- end }}
{{- if and .Values.identity.mtls.caConfigMap (not .Values.tls.secret) }}
{{- fail "identity.mtls needs tls.secret" }}
{{- end }}
{{- if and $embedded (not .Values.controller.enabled) (not .Values.policy.configMap) }}
{{- fail "the gateway would have no classes: set controller.enabled or policy.configMap" }}
{{- end }}
