# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy worker that catches up, restarts from a checkpoint and goes quiet raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="stream-nb", instance="a"}', values: 1x60}
      - {series: 'stream_nb_accuracy{job="stream-nb", instance="a", window="recent"}', values: 0.9x30 0.88x30}
      - {series: 'stream_nb_majority_accuracy{job="stream-nb", instance="a", window="recent"}', values: 0.6x60}
      - {series: 'stream_nb_lag_records{job="stream-nb", instance="a"}', values: 300000-10000x30 0x30}
      - {series: 'stream_nb_events_total{job="stream-nb", instance="a"}', values: 0+10000x15 149000+10000x14 300000x30}
      - {series: 'stream_nb_rejected_total{job="stream-nb", instance="a"}', values: 90000+10x15 90149x45}
      - {series: 'stream_nb_drift_alarms_total{job="stream-nb", instance="a"}', values: 3x15 2x45}
      - {series: 'stream_nb_checkpoint_age_seconds{job="stream-nb", instance="a"}', values: 5x31 60+60x29}
      - {series: 'stream_nb_loop_silence_seconds{job="stream-nb", instance="a"}', values: 0.1x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 60m, exp_samples: []}

  - name: a worker in trouble raises every alert
    interval: 1m
    input_series:
      - {series: 'up{job="stream-nb", instance="a"}', values: 1x70}
      - {series: 'up{job="stream-nb", instance="b"}', values: 0x70}
      - {series: 'stream_nb_accuracy{job="stream-nb", instance="a", window="recent"}', values: 0.9x30 0.5x40}
      - {series: 'stream_nb_majority_accuracy{job="stream-nb", instance="a", window="recent"}', values: 0.4x70}
      - {series: 'stream_nb_no_change_accuracy{job="stream-nb", instance="a", window="recent"}', values: 0.6x70}
      - {series: 'stream_nb_lag_records{job="stream-nb", instance="a"}', values: 0+1000x70}
      - {series: 'stream_nb_events_total{job="stream-nb", instance="a"}', values: 0+900x70}
      - {series: 'stream_nb_rejected_total{job="stream-nb", instance="a"}', values: 0+100x70}
      - {series: 'stream_nb_drift_alarms_total{job="stream-nb", instance="a"}', values: 0x60 1x10}
      - {series: 'stream_nb_checkpoint_age_seconds{job="stream-nb", instance="a"}', values: 0+60x70}
      - {series: 'stream_nb_loop_silence_seconds{job="stream-nb", instance="a"}', values: 0x60 60+60x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="StreamNbAccuracyDropped"}', value: 1}
          - {labels: '{alertname="StreamNbBelowBaseline"}', value: 1}
          - {labels: '{alertname="StreamNbDrift"}', value: 1}
          - {labels: '{alertname="StreamNbFallingBehind"}', value: 1}
          - {labels: '{alertname="StreamNbRejectingRecords"}', value: 1}
          - {labels: '{alertname="StreamNbCheckpointStale"}', value: 1}
          - {labels: '{alertname="StreamNbStuck"}', value: 1}
          - {labels: '{alertname="StreamNbDown"}', value: 1}
    alert_rule_test:
      - alertname: StreamNbRejectingRecords
        eval_time: 65m
        exp_alerts:
          - exp_labels: {job: stream-nb, severity: warning}
            exp_annotations: {summary: 10% of records are rejected; the dead letters say why.}

  - name: a service with no container left is down
    interval: 1m
    input_series:
      - {series: 'up{job="stream-nb", instance="a"}', values: 1x5 stale}
    alert_rule_test:
      - alertname: StreamNbDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: stream-nb, severity: critical}
            exp_annotations: {summary: A consumer does not answer.}
