{{/* The selector and pod template of the segmenter, the selector or the trainer. */}}
{{- define "weiseg.pod" -}}
{{- $values := .root.Values }}
{{- $health := printf "weiseg.v1.%sService" (title .component) }}
{{- include "weiseg.podFrame" . }}
    # The preStop sleep, then --grace, then time to exit.
    terminationGracePeriodSeconds: 40
    topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- include "weiseg.selectorLabels" . | nindent 12 }}
    containers:
      - {{ include "weiseg.containerFrame" . | indent 8 | trim }}
        image: "{{ with $values.image.registry }}{{ trimSuffix "/" . }}/{{ end }}weiseg-{{ .component }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
        imagePullPolicy: {{ $values.image.pullPolicy }}
        command: [weiseg, serve, {{ .component }}]
        args: {{- include "weiseg.args" . | nindent 10 }}
        env: {{- include "weiseg.env" . | nindent 10 }}
        ports:
          - {name: grpc, containerPort: 50051}
          - {name: http, containerPort: 8051}
          - {name: health, containerPort: 50050}
          - {name: metrics, containerPort: 9464}
          {{- if eq .component "selector" }}
          - {name: page, containerPort: 8080}
          {{- end }}
        # Probes speak only plaintext, so they have a port of their own. Only readiness asks by the service's
        # name, which depends on Redis or the trainer: their absence must not restart a pod.
        startupProbe:
          grpc: {port: 50050}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 300
        readinessProbe:
          grpc: {port: 50050, service: {{ $health }}}
          periodSeconds: 5
          timeoutSeconds: 5
          failureThreshold: 2
        livenessProbe:
          grpc: {port: 50050}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        lifecycle:
          # Lets the pod leave DNS before it refuses calls.
          preStop:
            sleep: {seconds: 10}
        volumeMounts:
          - {name: data, mountPath: /data}
          - {name: tmp, mountPath: /tmp}
          {{- if $values.tls.secret }}
          - {name: tls, mountPath: /etc/weiseg/tls, readOnly: true}
          {{- end }}
    volumes:
      - {name: tmp, emptyDir: {}}
      {{- if ne .component "trainer" }}
      - {name: data, emptyDir: {}}
      {{- end }}
      {{- with $values.tls.secret }}
      - name: tls
        secret: {secretName: {{ . | quote }}, defaultMode: 288}  # 0440
      {{- end }}
{{- end }}

{{- define "weiseg.args" -}}
{{- $peer := eq .component "trainer" | ternary "selector" "trainer" -}}
- --host=0.0.0.0
- --port=50051
- --http-port=8051
- --health-port=50050
- --metrics-port=9464
- --data-dir=/data
- --grace=20
- --{{ $peer }}=dns:///{{ include "weiseg.host" (dict "root" .root "component" $peer) }}:50051
{{- if eq .component "selector" }}
- --page-port=8080
{{- end }}
{{- if .root.Values.tls.secret }}
- --tls-cert=/etc/weiseg/tls/tls.crt
- --tls-key=/etc/weiseg/tls/tls.key
- --tls-ca=/etc/weiseg/tls/ca.crt
{{- end }}
{{- if .root.Values.tls.mutual }}
- --tls-client-ca=/etc/weiseg/tls/ca.crt
{{- end }}
{{- range $name, $value := (get .root.Values .component).options }}
{{- if not (kindIs "bool" $value) }}
{{- /* Without toJson, a million would be written 1e+06. */}}
- {{ printf "--%s=%s" $name (toJson $value | trimAll "\"") | quote }}
{{- else if $value }}
- --{{ $name }}
{{- end }}
{{- end }}
{{- end }}

{{- define "weiseg.env" -}}
{{- $secret := include "weiseg.secret" .root | quote -}}
- name: WEISEG_THREADS
  valueFrom:
    resourceFieldRef: {resource: limits.cpu, divisor: "1"}
- {name: OMP_NUM_THREADS, value: $(WEISEG_THREADS)}
{{- range list "token" "segment-token" "label-token" "select-token" "train-token" }}
- name: WEISEG_{{ . | replace "-" "_" | upper }}
  valueFrom:
    secretKeyRef: {name: {{ $secret }}, key: {{ . }}, optional: {{ ne . "token" }}}
{{- end }}
{{- if eq .component "selector" }}
{{- if .root.Values.redis.externalSecret }}
- name: WEISEG_REDIS
  valueFrom:
    secretKeyRef: {name: {{ .root.Values.redis.externalSecret | quote }}, key: url}
{{- else }}
- name: REDIS_PASSWORD
  valueFrom:
    secretKeyRef: {name: {{ $secret }}, key: redis-password}
- name: WEISEG_REDIS
  value: redis://:$(REDIS_PASSWORD)@{{ include "weiseg.host" (dict "root" .root "component" "redis") }}:6379
{{- end }}
{{- end }}
{{- end }}
