# Prometheus alert rules for Ramjet. They expect its scrape job to be called "ramjet".
# Test a change with: promtool test rules alerts_test.yml
groups:
  - name: ramjet-servers
    rules:
      - alert: RamjetDown
        expr: up{job="ramjet"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} does not answer.'

      - alert: RamjetNotReady
        expr: ramjet_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} is not ready. Its /readyz says why.'

      - alert: RamjetDiskFull
        expr: ramjet_disk_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} refuses sends for lack of disk space.'

      # By default, unexpired messages are removed from 85% on.
      - alert: RamjetDiskFilling
        expr: ramjet_disk_used_ratio > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The disk of {{ $labels.instance }} is {{ $value | humanizePercentage }} full.'

      - alert: RamjetSendsFailing
        expr: increase(ramjet_sends_failed_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'Sends to {{ $labels.instance }} have failed. See its log.'

      - alert: RamjetOverloaded
        expr: increase(ramjet_sends_overloaded_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has refused sends under overload.'

      - alert: RamjetCoreSaturated
        expr: rate(ramjet_core_busy_seconds_total[5m]) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Core {{ $labels.core }} of {{ $labels.instance }} is over 90% busy.'

      - alert: RamjetSlowDisk
        expr: >
          rate(ramjet_sync_duration_seconds_sum[5m])
          / rate(ramjet_sync_duration_seconds_count[5m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'A sync takes {{ $labels.instance }} {{ $value | humanizeDuration }} on average.'

      - alert: RamjetTimersLate
        expr: rocketmq_timer_dequeue_latency_milliseconds{job="ramjet"} > 60000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} releases timed messages over a minute late.'

  - name: ramjet-replication
    rules:
      - alert: RamjetNoMaster
        expr: max by (cluster, node_id) (ramjet_master) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.node_id }} has no master. See `ramjet cluster status`.'

      - alert: RamjetReplicaLost
        expr: ramjet_replicas < max_over_time(ramjet_replicas[1d]) and ramjet_master == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.node_id }} has fewer replicas than it had in the last day.'

      - alert: RamjetReplicaBehind
        expr: ramjet_replication_lag_bytes > 256 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'A replica of {{ $labels.node_id }} is {{ $value | humanize1024 }}B behind.'

  # Replicas are left out, so that a group alerts once.
  - name: ramjet-consumers
    rules:
      - alert: RamjetConsumerBehind
        expr: >
          max by (cluster, consumer_group, topic) (
            rocketmq_consumer_lag_latency_milliseconds{is_system="false"}
            and on (job, instance) ramjet_master == 1
          ) / 1000 > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.consumer_group }} is {{ $value | humanizeDuration }} behind in
            {{ $labels.topic }}. See `ramjet group show {{ $labels.consumer_group }}`.

      - alert: RamjetGroupInTrouble
        expr: >
          max by (cluster, consumer_group, kind) (
            ramjet_group_finding{kind=~"different_subscriptions|duplicate_client_id|bad_filter|stalled|expired_unread"}
            and on (job, instance) ramjet_master == 1
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '`ramjet group show {{ $labels.consumer_group }}` finds {{ $labels.kind }}.'

      - alert: RamjetNewDeadLetters
        expr: >
          max by (cluster, consumer_group) (
            ramjet_dead_letters - min_over_time(ramjet_dead_letters[15m])
            and on (job, instance) ramjet_master == 1
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.consumer_group }} has given up on messages.
            See `ramjet group dead-letters {{ $labels.consumer_group }}`.
