image:
  # The images are REGISTRY/weiseg-segmenter, -selector and -trainer. Empty suits images already on the nodes.
  registry: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

auth:
  # A Secret of your own, in place of the generated one. It needs the keys `token` and, for the chart's Redis,
  # `redis-password` (letters and digits). It may have `segment-token`, `label-token`, `select-token` and
  # `train-token`.
  existingSecret: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt. Empty means plaintext.
  secret: ""
  # Also require a client certificate from ca.crt.
  mutual: false

segmenter:
  # Options of `weiseg serve`, such as `max-calls: 512`. values.schema.json lists those that may be set.
  options: {}
  # Threads follow the CPU limit, rounded up. The memory limit leaves room for every pin and dictionary allowed.
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {cpu: 1, memory: 2Gi}
  # With autoscaling, the fewest replicas.
  replicas: 2
  autoscaling:
    enabled: true
    maxReplicas: 10
    # Of the CPU request, not of the limit.
    cpuPercent: 100
  # The disruption budget: a number or a percentage of pods.
  maxUnavailable: 1
  # Any of nodeSelector, tolerations, affinity and priorityClassName.
  scheduling: {}

selector:
  options: {}
  resources:
    requests: {cpu: 500m, memory: 768Mi}
    limits: {cpu: 1, memory: 2Gi}
  replicas: 2
  autoscaling:
    enabled: true
    maxReplicas: 4
    cpuPercent: 100
  maxUnavailable: 1
  scheduling: {}

trainer:
  options: {}
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {cpu: 2, memory: 6Gi}
  # Models, corpora and dictionaries. An empty class means the cluster's default.
  storage: {size: 20Gi, class: ""}
  scheduling: {}

redis:
  # A Secret whose key `url` names a Redis or Redis Cluster of your own. The chart then runs none.
  externalSecret: ""
  image: redis:7.2-bookworm
  # Redis's maxmemory is half of the memory limit.
  resources:
    requests: {cpu: 250m, memory: 2Gi}
    limits: {cpu: 1, memory: 2Gi}
  storage: {size: 10Gi, class: ""}
  scheduling: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

networkPolicy:
  enabled: true
  # Peers that may call the services and open the correction page: by default, this namespace.
  clients:
    - podSelector: {}
  # Peers that may read the metrics.
  scrapers:
    - podSelector: {}
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Egress rules that take the selector to a Redis of your own.
  externalRedis:
    - ports: [{port: 6379, endPort: 6380}]

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # Labels by which your Prometheus picks them up, such as `release: kube-prometheus-stack`.
  labels: {}
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: true
