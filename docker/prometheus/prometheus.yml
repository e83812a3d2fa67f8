global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: stream-nb
    # Compose answers the service's name with the address of every replica.
    dns_sd_configs:
      - names: [consumer]
        type: A
        port: 8000
        refresh_interval: 15s
