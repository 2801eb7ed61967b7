# PostgreSQL, the NMS, the simulator and 21 agents. See docs/deployment.md.
name: son

x-son: &son
  image: ${SON_IMAGE:-son-controller}
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  restart: unless-stopped
  depends_on: &after-first-start
    first-start: {condition: service_completed_successfully}
  logging: &bounded-log
    driver: json-file
    options: {max-size: 10m}

x-health: &health
  test: [CMD, python3, -S, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100')"]
  interval: 30s
  timeout: 10s
  start_period: 60s

services:
  first-start:
    <<: *son
    entrypoint: [first-start]
    restart: "no"
    depends_on: {}
    network_mode: none
    volumes:
      - nms-certs:/certs/nms
      - radio-certs:/certs/radio
      - agent-certs:/certs/agent
      - secrets:/secrets

  postgres:
    image: ${SON_POSTGRES_IMAGE:-postgres:17}
    environment:
      POSTGRES_USER: son
      POSTGRES_PASSWORD_FILE: /secrets/database_password
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/secrets:ro
    networks: [database]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --username, son]
    restart: unless-stopped
    depends_on: *after-first-start
    logging: *bounded-log

  nms:
    <<: *son
    command: [son, nms]
    environment:
      SON_DATABASE_URL_FILE: /secrets/database_url
      SON_ADMIN_TOKEN_FILE: /secrets/admin_token
      SON_RADIO_ADDRESS: radio:50051
      SON_CONTROLLER: ${SON_CONTROLLER:-}
      SON_SCHEDULER: ${SON_SCHEDULER:-}
      SON_METRICS_LISTEN: 0.0.0.0:9100
    ports: ["127.0.0.1:${SON_PORT:-8000}:8000"]
    volumes:
      - nms-certs:/certs/nms:ro
      - secrets:/secrets:ro
    networks: [default, database]
    healthcheck: *health

  radio:
    <<: *son
    command: [son, simulator]
    environment:
      SON_SCENARIO: ${SON_SCENARIO:-hotspots}
      SON_SCHEDULER: ${SON_SCHEDULER:-}
      SON_PERIOD_S: ${SON_PERIOD_S:-}
      SON_METRICS_LISTEN: 0.0.0.0:9100
    volumes: [radio-certs:/certs/radio:ro]
    healthcheck: *health

  agent:
    <<: *son
    command: [son, agent]
    scale: 21
    environment:
      SON_NMS_ADDRESS: nms:50052
      SON_RADIO_ADDRESS: radio:50051
      SON_METRICS_LISTEN: 0.0.0.0:9100
    volumes: [agent-certs:/certs/agent:ro]
    healthcheck: *health

networks:
  database: {internal: true}

volumes:
  database:
  secrets:
  nms-certs:
  radio-certs:
  agent-certs:
