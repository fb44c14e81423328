# For `promtool test rules`. Two fronts report the same numbers, and each alert must fire once.
rule_files: [../../packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="workaholic", instance="a"}', values: 0x20}
      - {series: 'up{job="workaholic", instance="b"}', values: 1x9 0x10}
      - {series: 'workaholic_due_tickets{task="t", instance="a"}', values: 3x20}
      - {series: 'workaholic_due_tickets{task="t", instance="b"}', values: 3x20}
      - {series: 'workaholic_task_workers{task="t", instance="a"}', values: 1x9 0x10}
      - {series: 'workaholic_task_paused{task="t", instance="a"}', values: 0x20}
      - {series: 'workaholic_oldest_ticket_age_seconds{task="t", instance="a"}', values: 0+120x20}
      - {series: 'workaholic_finished_tickets_total{task="t", status="end", instance="a"}', values: 0+1x20}
      - {series: 'workaholic_finished_tickets_total{task="t", status="error", reason="lost", instance="a"}', values: 0x9 1+1x10}
      - {series: 'workaholic_finished_tickets_total{task="t", status="error", reason="lost", instance="b"}', values: 0x9 1+1x10}
      - {series: 'workaholic_skipped_ticks_total{task="t", instance="a"}', values: 0x9 1x10}
      - {series: 'workaholic_broken_worklists{instance="a"}', values: 0x9 1x10}
      - {series: 'workaholic_redis_full{instance="a"}', values: 0x9 1x10}
      - {series: 'workaholic_redis_full{instance="b"}', values: 0x9 1x10}
      - {series: 'workaholic_redis_memory_used_bytes{instance="a"}', values: 10x9 85x10}
      - {series: 'workaholic_redis_memory_limit_bytes{instance="a"}', values: 100x20}
      - {series: 'workaholic_redis_memory_used_bytes{job="unlimited", instance="a"}', values: 85x20}
      - {series: 'workaholic_redis_memory_limit_bytes{job="unlimited", instance="a"}', values: 0x20}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 9m, exp_samples: []}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: [{labels: '{}', value: 9}]}
  # Superseded and skipped tickets are not failures, and do not lower the failure ratio of the tickets that ran.
  - interval: 1m
    input_series:
      - {series: 'workaholic_finished_tickets_total{task="healthy", status="end"}', values: 0+1x20}
      - {series: 'workaholic_finished_tickets_total{task="healthy", status="error", reason="superseded"}', values: 0+100x20}
      - {series: 'workaholic_finished_tickets_total{task="failing", status="error", reason="exit"}', values: 0+1x20}
      - {series: 'workaholic_finished_tickets_total{task="failing", status="error", reason="superseded"}', values: 0+100x20}
      - {series: 'workaholic_finished_tickets_total{task="healthy", status="error", reason="skipped"}', values: 0+100x20}
      - {series: 'workaholic_finished_tickets_total{task="workflow", status="error", reason="step"}', values: 0+1x20}
      - {series: 'workaholic_finished_tickets_total{task="workflow", status="error", reason="skipped"}', values: 0+100x20}
    promql_expr_test:
      - {expr: 'count by (task) (ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: [{labels: '{task="failing"}', value: 1}, {labels: '{task="workflow"}', value: 1}]}
  # The task succeeds at hour 1, and next at hour 29. The other task has no rule.
  - interval: 5m
    input_series:
      - {series: 'workaholic_last_success_timestamp_seconds{task="backup", instance="a"}', values: 0x11 3600x335 104400x12}
      - {series: 'workaholic_last_success_timestamp_seconds{task="backup", instance="b"}', values: 0x11 3600x335 104400x12}
      - {series: 'workaholic_last_success_timestamp_seconds{task="other", instance="a"}', values: 0x360}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 27h, exp_samples: []}
      - {expr: 'count by (task) (ALERTS{alertstate="firing"})', eval_time: 28h, exp_samples: [{labels: '{task="backup"}', value: 1}]}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 30h, exp_samples: []}
