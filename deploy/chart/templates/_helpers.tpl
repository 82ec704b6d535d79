{{- define "nodeledger.selector" -}}
app.kubernetes.io/name: nodeledger
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "nodeledger.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "nodeledger.selector" . | nindent 2 }}
{{- end }}
