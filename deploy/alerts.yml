# Prometheus alert rules for `evtrace serve`. Name this file under `rule_files`.
groups:
  - name: evtrace
    rules:
      # A deadlock never ends, so there is nothing to wait for.
      - alert: EvtraceDeadlock
        expr: evtrace_deadlocks > 0
        labels:
          severity: critical
        annotations:
          summary: "Threads of {{ $labels.service }} on {{ $labels.host }} are deadlocked"
          description: "The report at http://{{ $labels.instance }}/ shows the cycle. Only a restart ends it."

      - alert: EvtraceStuckWaits
        expr: evtrace_stuck_waits > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Threads of {{ $labels.service }} on {{ $labels.host }} are stuck"
          description: "The report at http://{{ $labels.instance }}/ shows what they wait for, and who has it."

      # A second of waiting in each second is one thread that never gets to work.
      - alert: EvtraceContention
        expr: sum without (kind, lock, lock_class) (rate(evtrace_blocked_seconds_total[5m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cause }} keeps {{ $value | humanize }} threads of {{ $labels.service }} on {{ $labels.host }} waiting"

      # The others say that the silence of those above means nothing.
      - alert: EvtraceNotRecording
        expr: (sum by (job, instance) (evtrace_recordings) or 0 * sum by (job, instance) (evtrace_unreadable_files)) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "No trace grows in the folder that {{ $labels.instance }} serves"
          description: "Look for `evtrace:` in the JVM's stderr. Without `roll`, a recording stops at `maxsize`."

      - alert: EvtraceMissesWaits
        expr: >-
          increase(evtrace_lost_events_total[15m]) > 0
          or increase(evtrace_damaged_recordings_total[15m]) > 0
          or evtrace_incomplete_recordings > 0
          or evtrace_unreadable_files > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The figures from {{ $labels.instance }} lack some waits"
          description: "Its log and the report at http://{{ $labels.instance }}/ say why."
