{{- $release := dict "root" . }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "weiseg.metadata" $release }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "weiseg.selectorLabels" $release | nindent 6 }}
  endpoints:
    - port: metrics
      relabelings:
        # The job names that the alerts and the dashboard use.
        - action: replace
          sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: weiseg-$1
        # The operator's label would push aside the metrics' own `service`.
        - action: labeldrop
          regex: service
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "weiseg.metadata" $release }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "weiseg.metadata" (dict "root" . "component" "dashboard") }}
    grafana_dashboard: "1"
data:
  weiseg.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
