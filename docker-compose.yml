# nodeledger, Postgres and Grafana on one machine. docs/operating.md says how to make the .env that it needs.
name: nodeledger

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: nodeledger
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256mb
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, nodeledger]
      interval: 3s
      retries: 20

  nodeledger:
    build: .
    restart: unless-stopped
    read_only: true
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      NODELEDGER_DATABASE_URL: postgres://nodeledger@postgres/nodeledger
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      NODELEDGER_SECRET_KEY: ${NODELEDGER_SECRET_KEY:?set it in .env}
      NODELEDGER_VIEWER_TOKEN: ${NODELEDGER_VIEWER_TOKEN:?set it in .env}
    ports: ["127.0.0.1:8080:8080"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_PLUGINS_PREINSTALL_SYNC: simpod-json-datasource@0.6.5
      NODELEDGER_URL: http://nodeledger:8080
      NODELEDGER_VIEWER_TOKEN: ${NODELEDGER_VIEWER_TOKEN:?set it in .env}
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/nodeledger.yaml:ro
      - ./deploy/grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/nodeledger.yaml:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards/nodeledger:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  postgres:
  grafana:
