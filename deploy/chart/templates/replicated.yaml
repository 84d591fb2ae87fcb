{{- range $component := list "segmenter" "selector" }}
{{- $this := dict "root" $ "component" $component }}
{{- $values := get $.Values $component }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "weiseg.metadata" $this }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  {{- include "weiseg.pod" $this | nindent 2 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "weiseg.metadata" $this }}
spec:
  maxUnavailable: {{ $values.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "weiseg.selectorLabels" $this | nindent 6 }}
{{- if $values.autoscaling.enabled }}
{{- if gt (int $values.replicas) (int $values.autoscaling.maxReplicas) }}
{{- fail (printf "%s.replicas is above %s.autoscaling.maxReplicas" $component $component) }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "weiseg.metadata" $this }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "weiseg.name" $ }}-{{ $component }}}
  minReplicas: {{ $values.replicas }}
  maxReplicas: {{ $values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $values.autoscaling.cpuPercent }}}
{{- end }}
{{- end }}
