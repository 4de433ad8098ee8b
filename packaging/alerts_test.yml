# For `promtool test rules`. Samples are a minute apart. Each alert has a time at which it must be
# quiet, and one at which it fires, for some series and not for the others.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="ramjet",instance="a"}', values: 1 0 1 1 0 0 0}
      - {series: 'up{job="other",instance="b"}', values: 0+0x6}
    alert_rule_test:
      - {alertname: RamjetDown, eval_time: 1m, exp_alerts: []}
      - alertname: RamjetDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: ramjet, instance: a}
            exp_annotations: {summary: a does not answer.}

  - interval: 1m
    input_series:
      - {series: 'ramjet_ready{instance="a"}', values: 0 0 1 0 0 0}
      - {series: 'ramjet_ready{instance="b"}', values: 1+0x5}
    alert_rule_test:
      - {alertname: RamjetNotReady, eval_time: 1m, exp_alerts: []}
      - alertname: RamjetNotReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a is not ready. Its /readyz says why.}

  - interval: 1m
    input_series:
      - {series: 'ramjet_disk_full{instance="a"}', values: 0 0 1 1}
    alert_rule_test:
      - {alertname: RamjetDiskFull, eval_time: 1m, exp_alerts: []}
      - alertname: RamjetDiskFull
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a refuses sends for lack of disk space.}

  - interval: 1m
    input_series:
      - {series: 'ramjet_disk_used_ratio{instance="a"}', values: 0.82+0x10}
      - {series: 'ramjet_disk_used_ratio{instance="b"}', values: 0.79+0x10}
    alert_rule_test:
      - {alertname: RamjetDiskFilling, eval_time: 9m, exp_alerts: []}
      - alertname: RamjetDiskFilling
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The disk of a is 82% full.}

  # b has old failures, and then restarts.
  - interval: 1m
    input_series:
      - {series: 'ramjet_sends_failed_total{instance="a"}', values: 0 0 3+0x10}
      - {series: 'ramjet_sends_failed_total{instance="b"}', values: 7 7 0+0x10}
      - {series: 'ramjet_sends_overloaded_total{instance="c"}', values: 0 0 3+0x10}
    alert_rule_test:
      - alertname: RamjetSendsFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Sends to a have failed. See its log.}
      - {alertname: RamjetSendsFailing, eval_time: 10m, exp_alerts: []}
      - alertname: RamjetOverloaded
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: c}
            exp_annotations: {summary: c has refused sends under overload.}
      - {alertname: RamjetOverloaded, eval_time: 10m, exp_alerts: []}

  - interval: 1m
    input_series:
      - {series: 'ramjet_core_busy_seconds_total{instance="a",core="0"}', values: 0+50x25}
      - {series: 'ramjet_core_busy_seconds_total{instance="a",core="1"}', values: 0+58x25}
    alert_rule_test:
      - {alertname: RamjetCoreSaturated, eval_time: 10m, exp_alerts: []}
      - alertname: RamjetCoreSaturated
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, core: '1'}
            exp_annotations: {summary: Core 1 of a is over 90% busy.}

  # b is quick, and c is idle.
  - interval: 1m
    input_series:
      - {series: 'ramjet_sync_duration_seconds_sum{instance="a"}', values: 0+60x20}
      - {series: 'ramjet_sync_duration_seconds_count{instance="a"}', values: 0+30x20}
      - {series: 'ramjet_sync_duration_seconds_sum{instance="b"}', values: 0+60x20}
      - {series: 'ramjet_sync_duration_seconds_count{instance="b"}', values: 0+60000x20}
      - {series: 'ramjet_sync_duration_seconds_sum{instance="c"}', values: 5+0x20}
      - {series: 'ramjet_sync_duration_seconds_count{instance="c"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: RamjetSlowDisk, eval_time: 5m, exp_alerts: []}
      - alertname: RamjetSlowDisk
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: A sync takes a 2s on average.}

  - interval: 1m
    input_series:
      - series: 'rocketmq_timer_dequeue_latency_milliseconds{job="ramjet",instance="a"}'
        values: 0+30000x10
      - series: 'rocketmq_timer_dequeue_latency_milliseconds{job="ramjet",instance="b"}'
        values: 900+0x10
    alert_rule_test:
      - {alertname: RamjetTimersLate, eval_time: 5m, exp_alerts: []}
      - alertname: RamjetTimersLate
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: ramjet, instance: a}
            exp_annotations: {summary: a releases timed messages over a minute late.}

  # b takes over from a, and later steps down with no successor.
  - interval: 1m
    input_series:
      - {series: 'ramjet_master{cluster="c",node_id="one",instance="a"}', values: 1 0 0 0 0 0 0}
      - {series: 'ramjet_master{cluster="c",node_id="one",instance="b"}', values: 0 1 1 1 0 0 0}
      - {series: 'ramjet_master{cluster="c",node_id="two",instance="d"}', values: 1+0x6}
    alert_rule_test:
      - {alertname: RamjetNoMaster, eval_time: 3m, exp_alerts: []}
      - alertname: RamjetNoMaster
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: c, node_id: one}
            exp_annotations: {summary: one has no master. See `ramjet cluster status`.}

  # a loses a replica, b never had one, and c has become one.
  - interval: 1m
    input_series:
      - {series: 'ramjet_replicas{node_id="one",instance="a"}', values: 2 2 1+0x10}
      - {series: 'ramjet_master{node_id="one",instance="a"}', values: 1+0x12}
      - {series: 'ramjet_replicas{node_id="two",instance="b"}', values: 0+0x12}
      - {series: 'ramjet_master{node_id="two",instance="b"}', values: 1+0x12}
      - {series: 'ramjet_replicas{node_id="three",instance="c"}', values: 2 2 0+0x10}
      - {series: 'ramjet_master{node_id="three",instance="c"}', values: 1 1 0+0x10}
    alert_rule_test:
      - {alertname: RamjetReplicaLost, eval_time: 5m, exp_alerts: []}
      - alertname: RamjetReplicaLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, node_id: one, instance: a}
            exp_annotations: {summary: one has fewer replicas than it had in the last day.}

  - interval: 1m
    input_series:
      - {series: 'ramjet_replication_lag_bytes{node_id="one"}', values: 1073741824+0x5}
      - {series: 'ramjet_replication_lag_bytes{node_id="two"}', values: 1048576+0x5}
    alert_rule_test:
      - {alertname: RamjetReplicaBehind, eval_time: 4m, exp_alerts: []}
      - alertname: RamjetReplicaBehind
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, node_id: one}
            exp_annotations: {summary: A replica of one is 1GiB behind.}

  # a is a master, and b a replica.
  - interval: 1m
    input_series:
      - {series: 'ramjet_master{instance="a"}', values: 1+0x10}
      - {series: 'ramjet_master{instance="b"}', values: 0+0x10}
      - series: 'rocketmq_consumer_lag_latency_milliseconds{instance="a",consumer_group="slow",topic="orders",is_system="false"}'
        values: 600000+0x10
      - series: 'rocketmq_consumer_lag_latency_milliseconds{instance="a",consumer_group="quick",topic="orders",is_system="false"}'
        values: 2000+0x10
      - series: 'rocketmq_consumer_lag_latency_milliseconds{instance="b",consumer_group="quick",topic="orders",is_system="false"}'
        values: 600000+0x10
      - {series: 'ramjet_group_finding{instance="a",consumer_group="slow",kind="stalled"}', values: 1+0x10}
      - {series: 'ramjet_group_finding{instance="a",consumer_group="slow",kind="dead_letters"}', values: 1+0x10}
      - {series: 'ramjet_group_finding{instance="b",consumer_group="quick",kind="stalled"}', values: 1+0x10}
    alert_rule_test:
      - {alertname: RamjetConsumerBehind, eval_time: 9m, exp_alerts: []}
      - alertname: RamjetConsumerBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, consumer_group: slow, topic: orders}
            exp_annotations:
              summary: slow is 10m 0s behind in orders. See `ramjet group show slow`.
      - {alertname: RamjetGroupInTrouble, eval_time: 9m, exp_alerts: []}
      - alertname: RamjetGroupInTrouble
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, consumer_group: slow, kind: stalled}
            exp_annotations: {summary: '`ramjet group show slow` finds stalled.'}

  # At 30m one group gets its first dead letter, one gets another, and one has its own sent back.
  - interval: 1m
    input_series:
      - {series: 'ramjet_master{instance="a"}', values: 1+0x60}
      - {series: 'ramjet_dead_letters{instance="a",consumer_group="first"}', values: 0+0x29 1+0x30}
      - {series: 'ramjet_dead_letters{instance="a",consumer_group="more"}', values: 4+0x29 5+0x30}
      - {series: 'ramjet_dead_letters{instance="a",consumer_group="cured"}', values: 4+0x29 0+0x30}
    alert_rule_test:
      - {alertname: RamjetNewDeadLetters, eval_time: 25m, exp_alerts: []}
      - alertname: RamjetNewDeadLetters
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, consumer_group: first}
            exp_annotations:
              summary: first has given up on messages. See `ramjet group dead-letters first`.
          - exp_labels: {severity: warning, consumer_group: more}
            exp_annotations:
              summary: more has given up on messages. See `ramjet group dead-letters more`.
      - {alertname: RamjetNewDeadLetters, eval_time: 55m, exp_alerts: []}
