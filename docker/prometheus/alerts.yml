# Workers that share a model all report the figures of the whole stream, so those rules take one value
# for the job. Lag, checkpoints and liveness belong to each worker.
groups:
  - name: stream-nb
    rules:
      - alert: StreamNbAccuracyDropped
        expr: >
          max by (job) (avg_over_time(stream_nb_accuracy{window="recent"}[1d]))
          - max by (job) (stream_nb_accuracy{window="recent"}) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Recent accuracy is {{ $value | humanizePercentage }} below its mean of the last day.

      - alert: StreamNbBelowBaseline
        expr: >
          max by (job) (stream_nb_accuracy{window="recent"})
          < max by (job) ({__name__=~"stream_nb_(majority|no_change)_accuracy", window="recent"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The model is less accurate than a baseline.

      - alert: StreamNbDrift
        # Not increase(): the count steps back when a worker resumes from its checkpoint.
        expr: max by (job) (delta(stream_nb_drift_alarms_total[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: The model's error rose in the last ten minutes.

      - alert: StreamNbFallingBehind
        expr: stream_nb_lag_records > 10000 and deriv(stream_nb_lag_records[10m]) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanize }} records behind and not catching up."

      - alert: StreamNbRejectingRecords
        expr: >
          max by (job) (
            delta(stream_nb_rejected_total[10m])
            / (delta(stream_nb_rejected_total[10m]) + delta(stream_nb_events_total[10m]) > 0)
          ) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of records are rejected; the dead letters say why."

      - alert: StreamNbCheckpointStale
        # A quiet topic leaves nothing to save.
        expr: stream_nb_checkpoint_age_seconds > 600 and delta(stream_nb_events_total[10m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes events but has not checkpointed for {{ $value | humanizeDuration }}."

      - alert: StreamNbStuck
        expr: stream_nb_loop_silence_seconds > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The loop of {{ $labels.instance }} is stuck.

      - alert: StreamNbDown
        # A stopped container leaves DNS, and its `up` goes with it.
        expr: up{job="stream-nb"} == 0 or absent(up{job="stream-nb"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A consumer does not answer.
