# Prometheus rules. Scrape each node in a job named abovefold, with ABOVEFOLD_METRICS_TOKEN as the
# bearer token.
groups:
  - name: abovefold
    rules:
      # In a job of another name, a node is known by the metrics that it had.
      - alert: AbovefoldNodeDown
        expr: >
          up{job="abovefold"} == 0
          or (up == 0 and on (job, instance) last_over_time(abovefold_disk_free_bytes[7d]))
        for: 1m
        annotations: {summary: "{{ $labels.instance }} is down, or refuses the metrics token."}
      - alert: AbovefoldNoNodes
        expr: absent(abovefold_disk_free_bytes)
        for: 2m
        annotations: {summary: "No node reports metrics, so the other alerts cannot fire."}
      - alert: AbovefoldSnapshotStale
        expr: abovefold_snapshot_age_seconds > 10
        for: 30s  # a node that is starting has no fresh snapshot yet
        annotations: {summary: "Takedowns do not reach {{ $labels.instance }}. Check its database connection."}
      - alert: AbovefoldDrainStuck
        expr: abovefold_drain_age_seconds > 30 or abovefold_spool_backlog_bytes > 100e6
        for: 1m
        annotations: {summary: "Events wait on the disk of {{ $labels.instance }}."}
      - alert: AbovefoldDiskLow
        expr: abovefold_disk_free_bytes < 1e9
        annotations: {summary: "{{ $labels.instance }} will soon refuse events."}
      # A node hears of tasks through its drain, so a stuck drain says nothing about them.
      - alert: AbovefoldTasksLate
        expr: >
          (abovefold_task_lag_seconds{queue="quick"} > 180 or abovefold_task_lag_seconds > 7200)
          unless on (job, instance) abovefold_drain_age_seconds > 30
        for: 2m
        annotations: {summary: "Beat, Redis or the {{ $labels.queue }} worker is down."}
      # Over all sites, or else on one. `unless`, because there is no series of events until one is
      # accepted. Site 0 stands for calls without a valid key, and never has events.
      - alert: AbovefoldReadersRefused
        expr: >
          (
            sum(rate(abovefold_refusals_total{reason!="crawler"}[5m])) > 0
            unless sum(rate(abovefold_refusals_total{reason!="crawler"}[5m]))
              <= 0.05 * sum(rate(abovefold_events_total[5m]))
          ) or on () (
            sum by (site) (rate(abovefold_refusals_total{reason!="crawler", site!="0"}[5m])) > 0
            unless sum by (site) (rate(abovefold_refusals_total{reason!="crawler"}[5m]))
              <= 0.05 * sum by (site) (rate(abovefold_events_total[5m]))
          )
        for: 5m
        annotations: {summary: "Many calls are refused. Look at abovefold_refusals_total by reason."}
