{{- range $component := list "segmenter" "selector" "trainer" }}
{{- $this := dict "root" $ "component" $component }}
---
apiVersion: v1
kind: Service
{{ include "weiseg.metadata" $this }}
spec:
  # Headless, so that a client sees every pod and spreads its calls. A cluster IP would pin it to one.
  clusterIP: None
  selector: {{- include "weiseg.selectorLabels" $this | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8051, targetPort: http}
    - {name: metrics, port: 9464, targetPort: metrics}
    {{- if eq $component "selector" }}
    - {name: page, port: 8080, targetPort: page}
    {{- end }}
{{- end }}
