{{- if eq .Values.store.kind "postgres" }}
{{- $name := printf "%s-worker" (include "kslate.name" .) }}
{{- $args := list "worker" (printf "--listen=%s:8080" .Values.listenHost) }}
{{- if .Values.controller.enabled }}
{{- $args = concat $args (list "--controller" (print "--namespace=" (include "kslate.watchedNamespace" .))) }}
{{- end }}
{{- $pod := dict "root" . "component" "worker" "account" $name "callsApi" .Values.controller.enabled "scheme" "http" "args" $args "mounts" (list) "volumes" (list) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "kslate.metadata" (list . $name) | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "kslate.metadata" (list . $name) | nindent 2 }}
spec:
  replicas: 1
  # The controller elects no leader, so the old one stops first.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "kslate.selector" . | nindent 6 }}
      app.kubernetes.io/component: worker
  template: {{- include "kslate.pod" $pod | nindent 4 }}
{{- end }}
