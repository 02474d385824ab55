{{- if .Values.metrics.podMonitor.enabled }}
{{- range $component := ternary (list "gateway") (list "gateway" "worker") (eq .Values.store.kind "embedded") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "kslate.metadata" (list $ (printf "%s-%s" (include "kslate.name" $) $component)) | nindent 2 }}
    {{- with $.Values.metrics.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "kslate.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  podMetricsEndpoints:
    - port: http
      {{- if and $.Values.tls.secret (eq $component "gateway") }}
      scheme: https
      tlsConfig: {{- toYaml $.Values.metrics.podMonitor.tlsConfig | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
