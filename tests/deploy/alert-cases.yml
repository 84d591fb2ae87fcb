# For `promtool test rules`. Each series has a value a minute. A check with no exp_alerts expects silence.
rule_files: [../../deploy/chart/files/alerts.yml]
evaluation_interval: 1m

tests:
  - name: one segmenter of two is down, Redis is lost at 10m, and the trainer's pod vanishes at 10m
    interval: 1m
    input_series:
      - {series: 'up{job="weiseg-segmenter", instance="a"}', values: 1x30}
      - {series: 'weiseg_ready{job="weiseg-segmenter", instance="a"}', values: 1x30}
      - {series: 'up{job="weiseg-segmenter", instance="b"}', values: 0x30}
      - {series: 'up{job="weiseg-selector", instance="c"}', values: 1x30}
      - {series: 'weiseg_ready{job="weiseg-selector", instance="c"}', values: 1x9 0x20}
      - {series: 'up{job="weiseg-trainer", instance="d"}', values: 1x9 stale}
      - {series: 'weiseg_ready{job="weiseg-trainer", instance="d"}', values: 1x9 stale}
      - {series: 'up{job="another-program", instance="e"}', values: 0x30}
    alert_rule_test:
      - {alertname: WeisegServiceDown, eval_time: 14m}
      - {alertname: WeisegReplicaNotReady, eval_time: 14m}
      - alertname: WeisegServiceDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, job: weiseg-selector}
            exp_annotations: {summary: No replica of weiseg-selector is ready}
          - exp_labels: {severity: critical, job: weiseg-trainer}
            exp_annotations: {summary: No replica of weiseg-trainer is ready}
      - alertname: WeisegReplicaNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: weiseg-segmenter, instance: b}
            exp_annotations: {summary: b of weiseg-segmenter is down or not ready}

  - name: callers' own mistakes throughout, and from 20m faults and overload
    interval: 1m
    input_series:
      - {series: 'weiseg_calls_total{job="weiseg-segmenter", code="OK"}', values: 0+500x40}
      - {series: 'weiseg_calls_total{job="weiseg-segmenter", code="INVALID_ARGUMENT"}', values: 0+200x40}
      - {series: 'weiseg_calls_total{job="weiseg-segmenter", code="INTERNAL"}', values: 0+1x19 20+100x20}
      - series: 'weiseg_calls_total{job="weiseg-segmenter", code="RESOURCE_EXHAUSTED"}'
        values: 0+1x19 20+200x20
      - {series: 'weiseg_segmenter_wait_seconds_bucket{le="0.2048"}', values: 0+500x19 10000+400x20}
      - {series: 'weiseg_segmenter_wait_seconds_bucket{le="0.4096"}', values: 0+500x40}
      - {series: 'weiseg_segmenter_wait_seconds_bucket{le="+Inf"}', values: 0+500x40}
    alert_rule_test:
      - {alertname: WeisegCallsFailing, eval_time: 20m}
      - {alertname: WeisegCallsRefused, eval_time: 20m}
      - {alertname: WeisegSegmentingSlow, eval_time: 20m}
      - alertname: WeisegCallsFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, job: weiseg-segmenter}
            exp_annotations: {summary: weiseg-segmenter fails 10% of its calls}
      - alertname: WeisegCallsRefused
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: weiseg-segmenter}
            exp_annotations: {summary: weiseg-segmenter has no room for 20% of its calls}
      - alertname: WeisegSegmentingSlow
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Text waits over 250 ms to be segmented}

  - name: a brief restart of the trainer, and at 20m a promotion that one replica cannot download
    interval: 1m
    input_series:
      - series: 'weiseg_model_info{job="weiseg-segmenter", instance="a", channel="default", model="old"}'
        values: 1x19 stale
      - series: 'weiseg_model_info{job="weiseg-segmenter", instance="a", channel="default", model="new"}'
        values: _x20 1x20
      - series: 'weiseg_model_info{job="weiseg-segmenter", instance="b", channel="default", model="old"}'
        values: 1x40
      - {series: 'weiseg_follow_failures_total{job="weiseg-segmenter", code="UNAVAILABLE"}', values: 0 6 12x38}
      - {series: 'weiseg_follow_failures_total{job="weiseg-segmenter", code="DATA_LOSS"}', values: _x20 1+6x20}
    alert_rule_test:
      - {alertname: WeisegModelsDiffer, eval_time: 19m}
      - {alertname: WeisegCannotFollowTrainer, eval_time: 19m}
      - alertname: WeisegModelsDiffer
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: weiseg-segmenter, channel: default}
            exp_annotations: {summary: Replicas of weiseg-segmenter serve different models on the channel default}
      - alertname: WeisegCannotFollowTrainer
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: weiseg-segmenter, code: DATA_LOSS}
            exp_annotations: {summary: "weiseg-segmenter cannot follow the trainer: DATA_LOSS"}

  - name: a busy pool that is always rescoring, beside one that never finishes
    interval: 1m
    input_series:
      - {series: 'weiseg_pool_rescoring_backlog{pool="busy"}', values: 900x40}
      - {series: 'weiseg_pool_epoch{pool="busy"}', values: 1x9 2x9 3x9 4x10}
      - {series: 'weiseg_pool_rescoring_backlog{pool="stuck"}', values: 900x40}
      - {series: 'weiseg_pool_epoch{pool="stuck"}', values: 1x40}
    alert_rule_test:
      - {alertname: WeisegRescoringStuck, eval_time: 29m}
      - alertname: WeisegRescoringStuck
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, pool: stuck}
            exp_annotations: {summary: The pool stuck has not finished rescoring in 30 minutes}

  - name: a few labels are undone, then Redis comes back empty to a new replica, and a job fails
    interval: 1m
    input_series:
      - {series: 'weiseg_pool_labels{instance="a", pool="default", split="train"}', values: 500 495x8 stale}
      - {series: 'weiseg_pool_labels{instance="b", pool="default", split="train"}', values: _x10 0x10}
      - {series: 'weiseg_pool_labels{instance="a", pool="young", split="train"}', values: 3 0x20}
      - {series: 'weiseg_trainer_jobs_total{state="cancelled"}', values: 0+1x80}
      - {series: 'weiseg_trainer_jobs_total{state="failed"}', values: 0x9 1x70}
    alert_rule_test:
      - {alertname: WeisegLabelsLost, eval_time: 9m}
      - {alertname: WeisegTrainingFailed, eval_time: 9m}
      - alertname: WeisegLabelsLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, pool: default}
            exp_annotations: {summary: The pool default has lost over a tenth of its labels}
      - alertname: WeisegTrainingFailed
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A training job failed in the last hour}
      - {alertname: WeisegTrainingFailed, eval_time: 75m}

  - name: the selector is away from 5m, and at 10m a new one finds a Redis that kept nothing
    interval: 1m
    input_series:
      - {series: 'weiseg_ready{instance="a", service="SelectorService"}', values: 1x4 stale}
      - {series: 'weiseg_redis_unsafe{instance="a", cause="no_persistence"}', values: 0x4 stale}
      - {series: 'weiseg_pool_labels{instance="a", pool="brands", split="train"}', values: 500x4 stale}
      - {series: 'weiseg_pool_labels{instance="a", pool="unused", split="train"}', values: 0x4 stale}
      - {series: 'weiseg_ready{instance="b", service="SelectorService"}', values: _x10 1x10}
      - {series: 'weiseg_redis_unsafe{instance="b", cause="no_persistence"}', values: _x10 1x10}
    alert_rule_test:
      - {alertname: WeisegRedisUnsafe, eval_time: 4m}
      - {alertname: WeisegLabelsLost, eval_time: 9m}
      - alertname: WeisegLabelsLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, pool: brands}
            exp_annotations: {summary: The pool brands has lost over a tenth of its labels}
      - alertname: WeisegRedisUnsafe
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, cause: no_persistence}
            exp_annotations: {summary: "Redis is set up in a way that can lose labels: no_persistence"}

  - name: the trainer is killed in a job, and its new pod says so
    interval: 1m
    input_series:
      - {series: 'weiseg_trainer_jobs_total{instance="a", state="failed"}', values: 0x9 stale}
      - {series: 'weiseg_trainer_jobs_total{instance="b", state="failed"}', values: _x12 1x70}
    alert_rule_test:
      - alertname: WeisegTrainingFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A training job failed in the last hour}
      - {alertname: WeisegTrainingFailed, eval_time: 75m}
