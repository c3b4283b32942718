# Alert rules for Prometheus. Add this file to `rule_files`, and scrape /metrics with a token that has the scope `read`.
# Every node of a cluster gives the same gauges of the store, so those are taken with `max`.
groups:
  - name: jobtide
    rules:
      - alert: JobtideMissing
        expr: absent(jobtide_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No jobtide server is being scraped, so none of its other alerts can fire.

      - alert: JobtideNotReady
        expr: jobtide_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "jobtide on {{ $labels.instance }} cannot store reports. Its /readyz says why."

      - alert: JobtideSourceDown
        expr: max by (job, source) (jobtide_source_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "jobtide does not hear {{ $labels.source }}, so its minions' conditions may be out of date."

      - alert: JobtideEventsDropped
        expr: sum by (job, source) (increase(jobtide_source_events_total{fate="dropped"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "jobtide has dropped events of {{ $labels.source }}. Its /sources page lists the gaps."

      - alert: JobtideCannotNotify
        expr: max by (job, target) (jobtide_notify_state{state=~"retrying|held"}) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "jobtide cannot notify {{ $labels.target }}. Its /sources page says why."

      - alert: JobtideNotificationsLost
        expr: >-
          max by (job, target) (increase(jobtide_notify_events_total{fate="refused"}[1h])) > 0
          or max by (job, target) (increase(jobtide_notify_gaps_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} has refused notifications, or retention removed them first. See /sources."

      - alert: MinionsFailing
        expr: max by (job) (jobtide_minions{condition="failing"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The latest full run failed on {{ $value }} minions. See /minions?condition=failing."

      - alert: MinionsSilent
        expr: max by (job) (jobtide_minions{condition="silent"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} minions did not answer a full run, or are overdue for one. See /minions?condition=silent."

      - alert: MinionsDrifted
        expr: max by (job) (jobtide_minions{condition="drifted"}) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "A dry run would change {{ $value }} minions. See /minions?condition=drifted."

      # This one needs --minion-metrics.
      - alert: MinionWithoutSuccess
        expr: time() - max by (job, minion, source) (jobtide_minion_last_success_timestamp_seconds) > 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: "No full run has succeeded on {{ $labels.minion }} for a week."
