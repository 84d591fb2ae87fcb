{{/* A helper that describes one component takes (dict "root" $ "component" NAME). */}}

{{/* Short enough that a StatefulSet's name, with its suffix and revision hash, fits in a label. */}}
{{- define "weiseg.name" -}}
{{ contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 42 | trimSuffix "-" }}
{{- end }}

{{- define "weiseg.secret" -}}
{{ .Values.auth.existingSecret | default (include "weiseg.name" .) }}
{{- end }}

{{- define "weiseg.host" -}}
{{ include "weiseg.name" .root }}-{{ .component }}.{{ .root.Release.Namespace }}.svc
{{- end }}

{{/* Without a component, they match the whole release. */}}
{{- define "weiseg.selectorLabels" -}}
app.kubernetes.io/name: {{ .root.Chart.Name }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .component }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{/* It ends with the labels, so that a caller can add more. */}}
{{- define "weiseg.metadata" -}}
metadata:
  name: {{ include "weiseg.name" .root }}{{ with .component }}-{{ . }}{{ end }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels:
    {{- include "weiseg.selectorLabels" . | nindent 4 }}
    app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* A workload's selector, and its pod template up to the containers. */}}
{{- define "weiseg.podFrame" -}}
{{- $values := .root.Values -}}
selector:
  matchLabels: {{- include "weiseg.selectorLabels" . | nindent 4 }}
template:
  metadata:
    labels: {{- include "weiseg.selectorLabels" . | nindent 6 }}
  spec:
    automountServiceAccountToken: false
    # Otherwise a Service named weiseg would set WEISEG_PORT.
    enableServiceLinks: false
    securityContext: {{- toYaml $values.podSecurityContext | nindent 6 }}
    {{- with $values.image.pullSecrets }}
    imagePullSecrets:
      {{- range . }}
      - name: {{ . | quote }}
      {{- end }}
    {{- end }}
    {{- with (get $values .component).scheduling }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{- define "weiseg.containerFrame" -}}
name: {{ .component }}
resources: {{- toYaml (get .root.Values .component).resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The claim outlives the release. Takes a component's `storage`. */}}
{{- define "weiseg.claim" -}}
volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .class }}
      storageClassName: {{ . | quote }}
      {{- end }}
      resources:
        requests: {storage: {{ .size }}}
{{- end }}
