{{- $name := include "kslate.name" . }}
{{- $embedded := eq .Values.store.kind "embedded" }}
{{- $replicas := include "kslate.replicas" . | int }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "kslate.metadata" (list . $name) | nindent 2 }}
---
apiVersion: apps/v1
{{- /* A StatefulSet starts a pod's replacement only once the pod has gone, even if its node is cut off. */}}
kind: {{ ternary "StatefulSet" "Deployment" $embedded }}
metadata: {{- include "kslate.metadata" (list . $name) | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  selector:
    matchLabels:
      {{- include "kslate.selector" . | nindent 6 }}
      app.kubernetes.io/component: gateway
  template: {{- include "kslate.gatewayPod" . | nindent 4 }}
  {{- if $embedded }}
  serviceName: {{ $name }}
  # Under the default policy, an upgrade cannot replace a pod that never became ready.
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.store.embedded.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote .Values.store.embedded.size }}
  {{- else }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kslate.metadata" (list . $name) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "kslate.selector" . | nindent 4 }}
    app.kubernetes.io/component: gateway
  ports:
    - { name: {{ ternary "http" "https" (empty .Values.tls.secret) }}, port: {{ .Values.service.port }}, targetPort: http }
    {{- if .Values.grpc.enabled }}
    - { name: {{ ternary "grpc" "tls-grpc" (empty .Values.tls.secret) }}, port: {{ .Values.service.grpcPort }}, targetPort: grpc }
    {{- end }}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "kslate.metadata" (list . $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "kslate.selector" . | nindent 6 }}
      app.kubernetes.io/component: gateway
{{- end }}
