global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# The alerts and the dashboard know the services by these job names, as the chart's ServiceMonitor sets them.
scrape_configs:
  - job_name: weiseg-segmenter
    static_configs: [{targets: ["segmenter:9464"]}]
  - job_name: weiseg-selector
    static_configs: [{targets: ["selector:9464"]}]
  - job_name: weiseg-trainer
    static_configs: [{targets: ["trainer:9464"]}]
