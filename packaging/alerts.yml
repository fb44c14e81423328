# Example alert rules for Prometheus; docs/metrics.md says how to scrape. Tune the thresholds to your tasks.
# Every front reports the same totals, so each rule takes the maximum over instances, never their sum.
groups:
  - name: workaholic
    rules:
      - alert: WorkaholicDown
        expr: max by (job) (up{job="workaholic"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No front responds, or Redis is unavailable.

      - alert: WorkaholicRedisFull
        expr: max without (instance) (workaholic_redis_full) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Redis is full and new jobs are rejected; `workaholic check` shows what holds the memory.

      - alert: WorkaholicRedisMemoryHigh
        expr: max without (instance) (workaholic_redis_memory_used_bytes / (workaholic_redis_memory_limit_bytes > 0)) > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Redis uses {{ $value | humanizePercentage }} of its memory limit; new jobs are rejected from 80%."

      - alert: WorkaholicNoWorker
        expr: >-
          max without (instance) (workaholic_due_tickets) > 0
          and max without (instance) (workaholic_task_workers) == 0
          and max without (instance) (workaholic_task_paused) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.task }} has tickets, and no live worker serves it."

      - alert: WorkaholicBacklog
        expr: >-
          max without (instance) (workaholic_oldest_ticket_age_seconds) > 900
          and max without (instance) (workaholic_task_paused) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A ticket of {{ $labels.task }} has waited {{ $value | humanizeDuration }}."

      - alert: WorkaholicFailing
        expr: >-
          sum by (job, task) (max without (instance) (rate(workaholic_finished_tickets_total{status="error", reason!~"cancelled|superseded|skipped"}[15m])))
          / sum by (job, task) (max without (instance) (rate(workaholic_finished_tickets_total{reason!~"superseded|skipped"}[15m]))) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the tickets of {{ $labels.task }} fail."

      - alert: WorkaholicLostJobs
        expr: max without (instance) (increase(workaholic_finished_tickets_total{reason="lost"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A ticket of {{ $labels.task }} lost its worker more often than lostRetryCount allows."

      - alert: WorkaholicSkippedTicks
        expr: max without (instance) (increase(workaholic_skipped_ticks_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.task }} was still unfinished at its next scheduled run."

      # For a daily task named backup. Copy it for each scheduled task, with a threshold above its interval plus its run time.
      - alert: WorkaholicNoRecentSuccess
        expr: time() - max without (instance) (workaholic_last_success_timestamp_seconds{task="backup"}) > 26 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.task }} has not succeeded in the last 26 hours."

      - alert: WorkaholicBrokenWorklist
        expr: max without (instance) (workaholic_broken_worklists) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An edit of a worklist did not take effect; GET /tasks has the cause.
