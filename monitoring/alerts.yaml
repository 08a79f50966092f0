# Prometheus rules. They take the scrape job to be called detoast. Fit the thresholds to your pipeline.
groups:
  - name: detoast
    rules:
      - alert: DetoastDown
        expr: up{job="detoast"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: detoast status says why it stopped. While capture is down, its slot holds WAL.

      - alert: DetoastNotReady
        expr: detoast_ready == 0 unless on (job, instance) detoast_task_done{kind=~"standby|restore"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not doing its work"
          description: /readyz gives the reason.

      - alert: DetoastLagging
        expr: detoast_lag_seconds > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind"
          description: Look at its commit time and CPU, and at the sink.

      - alert: DetoastSlotHoldsWal
        expr: detoast_slot_retained_wal_bytes > 10 * 1024^3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The slot of {{ $labels.instance }} holds {{ $value | humanize1024 }}B of WAL"
          description: capture is behind, or a transaction in the source has been open for long.

      - alert: DetoastUnresolvedValues
        # A table's series starts with its first events, which increase() alone would miss.
        expr: >
          increase(detoast_values_unresolved_total[15m]) > 0
          or (detoast_values_unresolved_total > 0 unless detoast_values_unresolved_total offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "Events of {{ $labels.table }} have left with their marker"
          description: Give relay --source, or run detoast backfill. detoast audit finds the damage in a sink.

      - alert: DetoastValuesMayDiffer
        expr: detoast_table_problem{code="values_may_differ"} == 1
        labels: {severity: warning}
        annotations:
          summary: "Values of {{ $labels.table }} may have changed with no event"
          description: The sink has the old ones. detoast status gives the cause, and detoast backfill sends the rows again.

      - alert: DetoastTableNotDelivered
        expr: detoast_table_problem{code=~"table_parked|not_published"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The sink lacks changes of {{ $labels.table }} ({{ $labels.code }})"
          description: detoast status gives the cause and the fix.

      - alert: DetoastTableDiffers
        expr: detoast_table_problem{code=~"schema_mismatch|table_left_out"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The sink lacks {{ $labels.table }}, or a part of it ({{ $labels.code }})"
          description: detoast status gives the cause and the fix.

      - alert: DetoastDeadLetters
        expr: increase(detoast_dead_letters_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has set records aside"
          description: The sink lacks those changes. Its log says why.

      - alert: DetoastSlowCommits
        expr: histogram_quantile(0.9, rate(detoast_commit_duration_seconds_bucket[10m])) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the commits of {{ $labels.instance }} take over 2.5 s"
          description: Look at the sink, and at the state folder's disk.
