# The suite on one machine, published on loopback only. docs/operating.md says how to start it.
name: weiseg

x-locked-down: &locked-down
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-weiseg: &weiseg
  <<: *locked-down
  pull_policy: build
  tmpfs: [/tmp]
  stop_grace_period: 30s
  healthcheck:
    test:
      - CMD
      - python3
      - -c
      - |
        import grpc, os
        from grpc_health.v1 import health_pb2, health_pb2_grpc
        health = health_pb2_grpc.HealthStub(grpc.insecure_channel("127.0.0.1:50050", [("grpc.enable_http_proxy", 0)]))
        reply = health.Check(health_pb2.HealthCheckRequest(service=os.environ["HEALTH_NAME"]), timeout=5)
        raise SystemExit(reply.status != reply.SERVING)
    interval: 15s
    timeout: 10s
    start_period: 10m

x-token: &token
  WEISEG_TOKEN: ${WEISEG_TOKEN:?set WEISEG_TOKEN in deploy/.env}
  # Optional: the token to give to labellers.
  WEISEG_LABEL_TOKEN: ${WEISEG_LABEL_TOKEN:-}

services:
  segmenter:
    <<: *weiseg
    build: {context: .., dockerfile: deploy/Dockerfile, target: segmenter}
    environment:
      <<: *token
      HEALTH_NAME: weiseg.v1.SegmenterService
      WEISEG_TRAINER: dns:///trainer:50051
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8051:8051"]
    volumes: ["segmenter:/data"]

  selector:
    <<: *weiseg
    build: {context: .., dockerfile: deploy/Dockerfile, target: selector}
    environment:
      <<: *token
      HEALTH_NAME: weiseg.v1.SelectorService
      WEISEG_PAGE_PORT: 8080
      WEISEG_REDIS: redis://:${REDIS_PASSWORD}@redis:6379
      WEISEG_TRAINER: dns:///trainer:50051
    ports: ["127.0.0.1:50052:50051", "127.0.0.1:8052:8051", "127.0.0.1:8080:8080"]
    volumes: ["selector:/data"]
    depends_on: [redis]

  trainer:
    <<: *weiseg
    build: {context: .., dockerfile: deploy/Dockerfile, target: trainer}
    environment:
      <<: *token
      HEALTH_NAME: weiseg.v1.TrainerService
      WEISEG_SELECTOR: dns:///selector:50051
    ports: ["127.0.0.1:50053:50051", "127.0.0.1:8053:8051"]
    volumes: ["trainer:/data"]

  redis:
    <<: *locked-down
    image: redis:7.2-bookworm
    user: redis
    entrypoint: [sh, /etc/weiseg/start-redis.sh, --bind, 0.0.0.0, --port, "6379", --dir, /data]
    mem_limit: &redis-memory 2147483648
    environment:
      MEMORY_LIMIT: *redis-memory
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD in deploy/.env}
    healthcheck:
      test: [CMD, redis-cli, -h, 127.0.0.1, -e, ping]
    volumes: ["redis:/data", "./chart/files/start-redis.sh:/etc/weiseg/start-redis.sh:ro"]

  prometheus:
    <<: *locked-down
    image: prom/prometheus:v3.5.0
    entrypoint:
      - prometheus
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - prometheus:/prometheus
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./chart/files/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    <<: *locked-down
    image: grafana/grafana:12.1.0
    profiles: [dashboard]
    # A viewer with no accounts, which calls nobody but Prometheus.
    environment:
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/weiseg/dashboard.json
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    ports: ["127.0.0.1:3000:3000"]
    tmpfs: [/tmp]
    volumes:
      - grafana:/var/lib/grafana
      - ./compose/grafana.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./chart/files/dashboard.json:/etc/weiseg/dashboard.json:ro

volumes: {segmenter: {}, selector: {}, trainer: {}, redis: {}, prometheus: {}, grafana: {}}
