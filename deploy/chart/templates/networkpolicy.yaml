{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $calls := dict "segmenter" (list "trainer") "selector" (list "trainer") "trainer" (list "selector") }}
{{- if not .Values.redis.externalSecret }}
{{- $calls = mergeOverwrite $calls (dict "selector" (list "trainer" "redis") "redis" (list)) }}
{{- end }}
{{- range $component, $callees := $calls }}
{{- $this := dict "root" $ "component" $component }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "weiseg.metadata" $this }}
spec:
  podSelector:
    matchLabels: {{- include "weiseg.selectorLabels" $this | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- range $caller, $its := $calls }}
    {{- if has $component $its }}
    - ports: [{port: {{ eq $component "redis" | ternary 6379 50051 }}}]
      from:
        - podSelector:
            matchLabels: {{- include "weiseg.selectorLabels" (dict "root" $ "component" $caller) | nindent 14 }}
    {{- end }}
    {{- end }}
    {{- if ne $component "redis" }}
    {{- /* A rule with an empty `from` would let everybody in. */}}
    {{- with $policy.clients }}
    - ports: [{port: 50051}, {port: 8051}{{ if eq $component "selector" }}, {port: 8080}{{ end }}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- with $policy.scrapers }}
    - ports: [{port: 9464}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range $callees }}
    - ports: [{port: {{ eq . "redis" | ternary 6379 50051 }}}]
      to:
        - podSelector:
            matchLabels: {{- include "weiseg.selectorLabels" (dict "root" $ "component" .) | nindent 14 }}
    {{- end }}
    {{- if and (eq $component "selector") $.Values.redis.externalSecret $policy.externalRedis }}
    {{- toYaml $policy.externalRedis | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
