{{- if .Values.rbac.create }}
{{- $name := include "kslate.name" . }}
{{- /* These objects live outside the release's namespace, or may. No namespace has a colon in its name. */}}
{{- $unique := printf "%s:%s" .Release.Namespace $name }}
{{- if .Values.identity.serviceAccounts.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kslate:{{ $unique }}:token-reviewer
  labels: {{- include "kslate.labels" . | nindent 4 }}
rules:
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kslate:{{ $unique }}:token-reviewer
  labels: {{- include "kslate.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kslate:{{ $unique }}:token-reviewer
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- if .Values.controller.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kslate:{{ $unique }}:controller
  namespace: {{ include "kslate.watchedNamespace" . | quote }}
  labels: {{- include "kslate.labels" . | nindent 4 }}
rules:
  - { apiGroups: [kslate.dev], resources: [sharedcontexts], verbs: [list, watch] }
  - { apiGroups: [kslate.dev], resources: [sharedcontexts/status], verbs: [patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kslate:{{ $unique }}:controller
  namespace: {{ include "kslate.watchedNamespace" . | quote }}
  labels: {{- include "kslate.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kslate:{{ $unique }}:controller
subjects:
  - kind: ServiceAccount
    name: {{ $name }}{{ if eq .Values.store.kind "postgres" }}-worker{{ end }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- end }}
