rule_files: [alerts.yaml]
scrape_configs:
  - job_name: nodeledger
    # A file with a viewer's token.
    authorization:
      credentials_file: /etc/prometheus/nodeledger-token
    static_configs:
      - targets: ["nodeledger:8080"]
