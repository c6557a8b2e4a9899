# Prometheus alert rules for secretbus. docs/monitoring.md explains the metrics.
groups:
  - name: secretbus
    rules:
      - alert: SecretbusProducerMissing
        expr: max without (instance, pod) (secretbus_bus_producer_alive) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Cluster {{ $labels.source_cluster }} has no live producer, so its changes cause nothing.

      - alert: SecretbusAbsent
        expr: absent(secretbus_bus_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No secretbus process is being scraped.

      - alert: SecretbusBusUnreachable
        expr: secretbus_bus_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: JetStream does not answer this process. Its log says why.

      - alert: SecretbusProducerBlocked
        expr: secretbus_producer_blocked == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A producer cannot publish. `secretbus status` says why.

      # The states are added up, so that a watch which moves between them still alerts.
      - alert: SecretbusWatchBroken
        expr: sum without (state) (secretbus_producer_watches{state!="synced"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A watch is not synced. `secretbus status` names it.

      - alert: SecretbusProducerBacklog
        expr: secretbus_producer_backlog > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Changes are waiting to be stored.

      - alert: SecretbusStreamFilling
        expr: max without (instance, pod) (secretbus_bus_stream_fill_ratio) >= 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The log is {{ $value | humanizePercentage }} full. Raise its limit, or run `secretbus prune`.

      - alert: SecretbusConsumerInactive
        expr: max without (instance, pod) (secretbus_consumer_active) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No instance of consumer {{ $labels.consumer }} holds its lease.

      # Only the active instance reports. max keeps an alert going when another takes over.
      - alert: SecretbusConsumerLagging
        expr: max without (instance, pod) (secretbus_consumer_lag) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Consumer {{ $labels.consumer }} has not caught up in 10 minutes.

      - alert: SecretbusConsumerRetrying
        expr: max without (instance, pod) (secretbus_consumer_held{waiting_for="retry"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Consumer {{ $labels.consumer }} keeps failing. See `secretbus held ls`.

      - alert: SecretbusConsumerPaused
        expr: max without (instance, pod) (secretbus_consumer_paused) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Consumer {{ $labels.consumer }} is paused. See `secretbus consumers ls`.

      - alert: SecretbusDeadLetters
        expr: max without (instance, pod) (secretbus_consumer_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: Consumer {{ $labels.consumer }} gave up on an event. See `secretbus deadletters ls`.

      # increase() would miss a trip that comes before a new process's first scrape.
      - alert: SecretbusBreakerTripped
        expr: |
          secretbus_cleanup_breaker_holds_total > 0
            and ignoring (waiting_for) secretbus_consumer_held{waiting_for="operator"} > 0
        labels: {severity: critical}
        annotations:
          summary: Many objects vanished together, and their cleanups are held. See `secretbus held ls`.

      - alert: SecretbusHeldForOperator
        expr: max without (instance, pod) (secretbus_consumer_held{waiting_for="operator"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Consumer {{ $labels.consumer }} waits for a decision. See `secretbus held ls`.

      - alert: SecretbusWorkloadsUnwatched
        expr: secretbus_restart_refused_watches > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The API server refuses to show consumer {{ $labels.consumer }} some workloads. Check its RBAC.
