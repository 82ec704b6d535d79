# Examples. Every replica reports the whole fleet, hence the min and max.
groups:
  - name: nodeledger
    rules:
      - alert: NodeledgerDown
        expr: absent(up{job="nodeledger"} == 1)
        for: 5m
        annotations:
          summary: nodeledger or its database is not answering, so history has a gap
      - alert: NodeledgerClusterNotWatched
        expr: min by (cluster) (nodeledger_collector_lag_seconds) > 300
        annotations:
          summary: "{{ $labels.cluster }} has not been watched for five minutes; its page says why"
      - alert: NodeledgerPricesStale
        expr: min by (source) (nodeledger_price_age_seconds) > 3 * 86400
        annotations:
          summary: "{{ $labels.source }} has not been fetched for three days"
      - alert: NodeledgerJobFailing
        expr: max by (kind) (nodeledger_failing_jobs) > 0
        for: 6h
        annotations:
          summary: "{{ $labels.kind }} keeps failing; Settings has its error"
      - alert: NodeledgerTaskFailed
        expr: max by (kind) (nodeledger_failed_tasks) > 0
        annotations:
          summary: "A task of the kind {{ $labels.kind }} has failed; Settings has its error"
      - alert: NodeledgerLoopRestarting
        expr: increase(nodeledger_loop_restarts_total[15m]) > 3
        annotations:
          summary: "The loop {{ $labels.loop }} keeps failing; the log has the cause"
      - alert: NodeledgerUnpricedNodes
        expr: max by (cluster) (nodeledger_unpriced_nodes) > 0
        for: 1h
        annotations:
          summary: "The cost of {{ $labels.cluster }} leaves out {{ $value }} nodes"
