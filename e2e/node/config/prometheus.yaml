global: {scrape_interval: 5s}
scrape_configs:
- job_name: traefik
  static_configs: [{targets: ["127.0.0.1:8002"]}]
