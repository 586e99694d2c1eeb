# Prometheus rules. In a PrometheusRule, this is the `spec`.
groups:
  - name: pavane
    rules:
      - alert: PavaneNoReplicaWorks
        expr: sum by (job) (pavane_shards_held{job=~".*-controller.*"}) == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "No replica of {{ $labels.job }} holds a Lease, so nothing of its kinds is reconciled." }
      - alert: PavaneObjectsFailing
        expr: sum by (kind) (pavane_objects{state="failing",kind!~"Backup.*|Restore"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} objects of kind {{ $labels.kind }} are failing; pavane status shows which." }
      - alert: PavaneBackupsFailing
        expr: sum(pavane_objects{state="failing",kind="BackupSchedule"}) > 0
        for: 30m
        labels: { severity: critical }
        annotations: { summary: "The backups of {{ $value }} databases or volumes fail or are overdue; pavane backup status shows which." }
      - alert: PavaneQueueSlow
        expr: histogram_quantile(0.9, sum by (kind, le) (rate(pavane_queue_wait_seconds_bucket[10m]))) > 10
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "Objects of kind {{ $labels.kind }} wait over 10 s; raise --concurrency, or add shards." }
      - alert: PavanePlaneUnreachable
        expr: sum(rate(pavane_reconcile_errors_total{reason=~"PlaneUnreachable|CredentialRefused"}[10m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations: { summary: "A plane can't be reached; pavane check says which, and why." }
      - alert: PavaneBrokerRefusing
        expr: sum(rate(pavane_broker_grants_total{outcome="refused"}[10m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The broker keeps refusing a caller; its log names it." }
      - alert: PavaneDriftKeepsComing
        expr: sum by (kind) (increase(pavane_drift_repairs_total[30m])) > 20
        labels: { severity: warning }
        annotations: { summary: "Something keeps changing objects of kind {{ $labels.kind }}; the DriftRepaired events name it." }
