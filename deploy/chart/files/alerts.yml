# docs/operating.md has an entry for each alert. Under Compose, `namespace` is empty.
groups:
  - name: weiseg
    rules:
      - alert: WeisegServiceDown
        # The day's window remembers a service whose pods are all gone.
        expr: |
          group by (namespace, job) (last_over_time(up{job=~"weiseg-.+"}[1d]))
          unless max by (namespace, job) (weiseg_ready) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.job }} is ready"

      - alert: WeisegReplicaNotReady
        expr: up{job=~"weiseg-.+"} unless on (namespace, job, instance) weiseg_ready == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} is down or not ready"

      - alert: WeisegCallsFailing
        expr: |
          sum by (namespace, job) (rate(weiseg_calls_total{code=~"INTERNAL|UNAVAILABLE|DATA_LOSS"}[5m]))
          / sum by (namespace, job) (rate(weiseg_calls_total[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} fails {{ $value | humanizePercentage }} of its calls"

      - alert: WeisegCallsRefused
        expr: |
          sum by (namespace, job) (rate(weiseg_calls_total{code="RESOURCE_EXHAUSTED"}[5m]))
          / sum by (namespace, job) (rate(weiseg_calls_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has no room for {{ $value | humanizePercentage }} of its calls"

      - alert: WeisegSegmentingSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, le) (rate(weiseg_segmenter_wait_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Text waits over 250 ms to be segmented"

      - alert: WeisegModelsDiffer
        expr: |
          count by (namespace, job, channel) (group by (namespace, job, channel, model) (weiseg_model_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Replicas of {{ $labels.job }} serve different models on the channel {{ $labels.channel }}"

      - alert: WeisegCannotFollowTrainer
        expr: sum by (namespace, job, code) (rate(weiseg_follow_failures_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} cannot follow the trainer: {{ $labels.code }}"

      - alert: WeisegRescoringStuck
        expr: |
          max by (namespace, pool) (weiseg_pool_rescoring_backlog) > 0
          unless max by (namespace, pool) (changes(weiseg_pool_epoch[30m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The pool {{ $labels.pool }} has not finished rescoring in 30 minutes"

      - alert: WeisegLabelsLost
        # A pool that a ready selector no longer reports has no labels left.
        expr: |
          (
            max by (namespace, pool) (weiseg_pool_labels{split="train"})
            or 0 * max by (namespace, pool) (max_over_time(weiseg_pool_labels{split="train"}[6h]))
            and on (namespace) weiseg_ready{service="SelectorService"} == 1
          )
          < 0.9 * max by (namespace, pool) (max_over_time(weiseg_pool_labels{split="train"}[6h])) - 10
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The pool {{ $labels.pool }} has lost over a tenth of its labels"

      - alert: WeisegRedisUnsafe
        expr: max by (namespace, cause) (weiseg_redis_unsafe) == 1
        labels: {severity: critical}
        annotations:
          summary: "Redis is set up in a way that can lose labels: {{ $labels.cause }}"

      - alert: WeisegTrainingFailed
        # A trainer that was killed in a job comes back as a new series that starts above zero.
        expr: |
          group by (namespace) (
            increase(weiseg_trainer_jobs_total{state="failed"}[1h]) > 0
            or (weiseg_trainer_jobs_total{state="failed"} > 0 unless weiseg_trainer_jobs_total offset 1h)
          )
        labels: {severity: warning}
        annotations:
          summary: "A training job failed in the last hour"
