{{- if not .Values.auth.existingSecret }}
{{- $installed := (lookup "v1" "Secret" .Release.Namespace (include "weiseg.name" .)).data | default dict -}}
apiVersion: v1
kind: Secret
{{ include "weiseg.metadata" (dict "root" .) }}
data:
  {{- range list "token" "segment-token" "label-token" "select-token" "train-token" "redis-password" }}
  {{ . }}: {{ get $installed . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
