# Run by `make alerts`. Each value of a series lasts a minute.
rule_files: [rules.yaml]
tests:
  - name: a cluster loses its producer; a short gap and one doubter do not count
    interval: 1m
    input_series:
      - {series: 'secretbus_bus_producer_alive{source_cluster="hub", instance="a"}', values: 1 0 1 1 1 0x10}
      - {series: 'secretbus_bus_producer_alive{source_cluster="prod", instance="a"}', values: 0x15}
      - {series: 'secretbus_bus_producer_alive{source_cluster="prod", instance="b"}', values: 1x15}
    alert_rule_test:
      - {alertname: SecretbusProducerMissing, eval_time: 1m}
      - {alertname: SecretbusProducerMissing, eval_time: 6m}
      - alertname: SecretbusProducerMissing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, source_cluster: hub}
            exp_annotations: {summary: "Cluster hub has no live producer, so its changes cause nothing."}

  - name: every process is gone
    interval: 1m
    input_series:
      - {series: 'secretbus_bus_up', values: 1x4 stale}
    alert_rule_test:
      - {alertname: SecretbusAbsent, eval_time: 4m}
      - {alertname: SecretbusAbsent, eval_time: 9m}
      - alertname: SecretbusAbsent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No secretbus process is being scraped."}

  - name: one process loses NATS
    interval: 1m
    input_series:
      - {series: 'secretbus_bus_up{instance="a"}', values: 1 0x9}
      - {series: 'secretbus_bus_up{instance="b"}', values: 1x10}
    alert_rule_test:
      - {alertname: SecretbusBusUnreachable, eval_time: 2m}
      - alertname: SecretbusBusUnreachable
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "JetStream does not answer this process. Its log says why."}

  - name: a full stream blocks a producer
    interval: 1m
    input_series:
      - {series: 'secretbus_producer_blocked', values: 0 1x9}
    alert_rule_test:
      - {alertname: SecretbusProducerBlocked, eval_time: 2m}
      - alertname: SecretbusProducerBlocked
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A producer cannot publish. `secretbus status` says why."}

  - name: a watch moves between broken states
    interval: 1m
    input_series:
      - {series: 'secretbus_producer_watches{state="synced"}', values: 3x30}
      - {series: 'secretbus_producer_watches{state="forbidden"}', values: 0x11 1x4 0x15}
      - {series: 'secretbus_producer_watches{state="unreachable"}', values: 0x16 1x15}
    alert_rule_test:
      - {alertname: SecretbusWatchBroken, eval_time: 11m}
      - {alertname: SecretbusWatchBroken, eval_time: 21m}
      - alertname: SecretbusWatchBroken
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A watch is not synced. `secretbus status` names it."}

  - name: a backlog that empties once starts the clock again
    interval: 1m
    input_series:
      - {series: 'secretbus_producer_backlog', values: 9x7 0 9x20}
    alert_rule_test:
      - {alertname: SecretbusProducerBacklog, eval_time: 18m}
      - alertname: SecretbusProducerBacklog
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Changes are waiting to be stored."}

  - name: the log fills up
    interval: 1m
    input_series:
      - {series: 'secretbus_bus_stream_fill_ratio{instance="a"}', values: 0.79x9 0.85x10}
      - {series: 'secretbus_bus_stream_fill_ratio{instance="b"}', values: 0.79x9 0.85x10}
    alert_rule_test:
      - {alertname: SecretbusStreamFilling, eval_time: 9m}
      - {alertname: SecretbusStreamFilling, eval_time: 14m}
      - alertname: SecretbusStreamFilling
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The log is 85% full. Raise its limit, or run `secretbus prune`."}

  - name: a standby is no fault, but only standbys are
    interval: 1m
    input_series:
      - {series: 'secretbus_consumer_active{consumer="restart", instance="a"}', values: 1x9 0x10}
      - {series: 'secretbus_consumer_active{consumer="restart", instance="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: SecretbusConsumerInactive, eval_time: 9m}
      - alertname: SecretbusConsumerInactive
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, consumer: restart}
            exp_annotations: {summary: "No instance of consumer restart holds its lease."}

  - name: lag outlasts a takeover
    interval: 1m
    input_series:
      - {series: 'secretbus_consumer_lag{consumer="restart", instance="a"}', values: 0 40x4 0x10}
      - {series: 'secretbus_consumer_lag{consumer="restart", instance="b"}', values: 0x5 40x10}
    alert_rule_test:
      - {alertname: SecretbusConsumerLagging, eval_time: 10m}
      - alertname: SecretbusConsumerLagging
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, consumer: restart}
            exp_annotations: {summary: "Consumer restart has not caught up in 10 minutes."}

  - name: retries go on; waiting for a time is no fault
    interval: 1m
    input_series:
      - {series: 'secretbus_consumer_held{consumer="cleanup", waiting_for="retry"}', values: 1x20}
      - {series: 'secretbus_consumer_held{consumer="cleanup", waiting_for="time"}', values: 1x20}
    alert_rule_test:
      - {alertname: SecretbusConsumerRetrying, eval_time: 14m}
      - alertname: SecretbusConsumerRetrying
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, consumer: cleanup, waiting_for: retry}
            exp_annotations: {summary: "Consumer cleanup keeps failing. See `secretbus held ls`."}

  - name: a pause is forgotten
    interval: 1m
    input_series:
      - {series: 'secretbus_consumer_paused{consumer="restart"}', values: 0 1x20}
    alert_rule_test:
      - {alertname: SecretbusConsumerPaused, eval_time: 15m}
      - alertname: SecretbusConsumerPaused
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, consumer: restart}
            exp_annotations: {summary: "Consumer restart is paused. See `secretbus consumers ls`."}

  - name: a dead letter alerts until it is dealt with
    interval: 1m
    input_series:
      - {series: 'secretbus_consumer_dead_letters{consumer="cleanup"}', values: 0 2 2 0}
    alert_rule_test:
      - {alertname: SecretbusDeadLetters, eval_time: 0m}
      - {alertname: SecretbusDeadLetters, eval_time: 3m}
      - alertname: SecretbusDeadLetters
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, consumer: cleanup}
            exp_annotations: {summary: "Consumer cleanup gave up on an event. See `secretbus deadletters ls`."}

  - name: the breaker trips before the first scrape, and is released
    interval: 1m
    input_series:
      - {series: 'secretbus_cleanup_breaker_holds_total{consumer="cleanup", instance="a"}', values: 6x5}
      - {series: 'secretbus_consumer_held{consumer="cleanup", instance="a", waiting_for="operator"}', values: 6 6 6 0 0}
      - {series: 'secretbus_cleanup_breaker_holds_total{consumer="cleanup", instance="b"}', values: 0x5}
      - {series: 'secretbus_consumer_held{consumer="cleanup", instance="b", waiting_for="operator"}', values: 1x5}
    alert_rule_test:
      - {alertname: SecretbusBreakerTripped, eval_time: 3m}
      - alertname: SecretbusBreakerTripped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, consumer: cleanup, instance: a}
            exp_annotations: {summary: "Many objects vanished together, and their cleanups are held. See `secretbus held ls`."}

  - name: work is held for an operator
    interval: 1m
    input_series:
      - {series: 'secretbus_consumer_held{consumer="cleanup", waiting_for="operator"}', values: 0 1x9}
    alert_rule_test:
      - {alertname: SecretbusHeldForOperator, eval_time: 5m}
      - alertname: SecretbusHeldForOperator
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, consumer: cleanup, waiting_for: operator}
            exp_annotations: {summary: "Consumer cleanup waits for a decision. See `secretbus held ls`."}

  - name: the restart consumer lacks a right
    interval: 1m
    input_series:
      - {series: 'secretbus_restart_refused_watches{consumer="restart"}', values: 0 1x15}
    alert_rule_test:
      - {alertname: SecretbusWorkloadsUnwatched, eval_time: 10m}
      - alertname: SecretbusWorkloadsUnwatched
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, consumer: restart}
            exp_annotations: {summary: "The API server refuses to show consumer restart some workloads. Check its RBAC."}
