{{- if not .Values.redis.externalSecret }}
{{- $this := dict "root" . "component" "redis" -}}
apiVersion: apps/v1
kind: StatefulSet
{{ include "weiseg.metadata" $this }}
spec:
  replicas: 1
  serviceName: {{ include "weiseg.name" . }}-redis
  podManagementPolicy: Parallel
  {{- include "weiseg.claim" .Values.redis.storage | nindent 2 }}
  {{- include "weiseg.podFrame" $this | nindent 2 }}
      containers:
        - {{ include "weiseg.containerFrame" $this | indent 10 | trim }}
          image: {{ .Values.redis.image | quote }}
          command: [sh, -c, {{ .Files.Get "files/start-redis.sh" | quote }}, start-redis]
          args: [--bind, 0.0.0.0, --port, "6379", --dir, /data]
          env:
            - name: MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: {{ include "weiseg.secret" . | quote }}, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          # While it replays its log, Redis takes connections and refuses commands.
          readinessProbe:
            exec:
              command: [redis-cli, -h, 127.0.0.1, -e, ping]
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: 6379}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: data, mountPath: /data}
---
apiVersion: v1
kind: Service
{{ include "weiseg.metadata" $this }}
spec:
  clusterIP: None
  selector: {{- include "weiseg.selectorLabels" $this | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
{{- end }}
