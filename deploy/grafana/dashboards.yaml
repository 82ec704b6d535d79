# For Grafana's provisioning/dashboards.
apiVersion: 1
providers:
  - name: nodeledger
    folder: nodeledger
    type: file
    options:
      path: /etc/grafana/dashboards/nodeledger
