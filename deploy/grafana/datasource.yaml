# For Grafana's provisioning/datasources. Grafana fills the two variables in from its own environment.
apiVersion: 1
datasources:
  - name: nodeledger
    uid: nodeledger
    type: simpod-json-datasource
    access: proxy
    url: ${NODELEDGER_URL}/grafana
    jsonData:
      httpHeaderName1: Authorization
    secureJsonData:
      httpHeaderValue1: Bearer ${NODELEDGER_VIEWER_TOKEN}
