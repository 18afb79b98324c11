# Prometheus rules. Scrape each node, with ABOVEFOLD_METRICS_TOKEN as the bearer token.
groups:
  - name: abovefold
    rules:
      - alert: AbovefoldSnapshotStale
        expr: abovefold_snapshot_age_seconds > 10
        annotations: {summary: "Takedowns do not reach {{ $labels.instance }}. Check its database connection."}
      - alert: AbovefoldDrainStuck
        expr: abovefold_drain_age_seconds > 30 or abovefold_spool_backlog_bytes > 100e6
        for: 1m
        annotations: {summary: "Events wait on the disk of {{ $labels.instance }}."}
      - alert: AbovefoldDiskLow
        expr: abovefold_disk_free_bytes < 1e9
        annotations: {summary: "{{ $labels.instance }} will soon refuse events."}
      - alert: AbovefoldTasksLate
        expr: abovefold_task_lag_seconds{queue="quick"} > 180 or abovefold_task_lag_seconds > 7200
        for: 2m
        annotations: {summary: "Beat, Redis or the {{ $labels.queue }} worker is down."}
      - alert: AbovefoldReadersRefused
        expr: sum(rate(abovefold_refusals_total{reason!="crawler"}[5m])) > 0.05 * sum(rate(abovefold_events_total[5m]))
        for: 5m
        annotations: {summary: "Many calls are refused. Look at abovefold_refusals_total by reason."}
