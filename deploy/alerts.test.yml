# For `promtool test rules`: each alert fires when it should, and not before.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'evtrace_deadlocks{instance="a"}', values: 0x9 1x20 }
      - { series: 'evtrace_stuck_waits{instance="a"}', values: 0x9 1x20 }
      - { series: 'evtrace_blocked_seconds_total{instance="a",lock="x",cause="slow"}', values: 0+40x30 }
      - { series: 'evtrace_blocked_seconds_total{instance="a",lock="y",cause="slow"}', values: 0+40x30 }
      - { series: 'evtrace_blocked_seconds_total{instance="a",lock="y",cause="quick"}', values: 0+40x30 }
      - { series: 'evtrace_lost_events_total{instance="a"}', values: 0x9 7x20 }
      - { series: 'evtrace_recordings{instance="a",host="old"}', values: 0x30 }
      - { series: 'evtrace_recordings{instance="a",host="new"}', values: 1x30 }
      - { series: 'evtrace_unreadable_files{instance="a"}', values: 0x30 }
      - { series: 'evtrace_unreadable_files{instance="empty"}', values: 0x30 }
    promql_expr_test:
      - expr: count by (alertname, instance, cause) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname, instance, cause) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="EvtraceDeadlock",instance="a"}', value: 1 }
          - { labels: '{alertname="EvtraceStuckWaits",instance="a"}', value: 1 }
          - { labels: '{alertname="EvtraceContention",instance="a",cause="slow"}', value: 1 }
          - { labels: '{alertname="EvtraceMissesWaits",instance="a"}', value: 1 }
          - { labels: '{alertname="EvtraceNotRecording",instance="empty"}', value: 1 }
