# Postgres -> Debezium -> Kafka -> detoast relay -> Debezium's JDBC sink -> a guarded Postgres.
# It is for trying things out: the passwords are public. See docs/install.md.
name: detoast

x-postgres: &postgres
  image: postgres:17
  environment: {POSTGRES_DB: shop, POSTGRES_PASSWORD: example}
  healthcheck:
    test: [CMD, pg_isready, --host, 127.0.0.1]
    interval: 2s
    retries: 60

x-detoast: &detoast
  build: {context: .., dockerfile: docker/Dockerfile}

services:
  source:
    <<: *postgres
    command: [postgres, -c, wal_level=logical]
    volumes:
      - ./table.sql:/docker-entrypoint-initdb.d/1.sql:ro
      - ./rows.sql:/docker-entrypoint-initdb.d/2.sql:ro

  sink:
    <<: *postgres
    volumes:
      - ./table.sql:/docker-entrypoint-initdb.d/1.sql:ro

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 5s
      retries: 60

  connect:
    image: quay.io/debezium/connect:3.7
    depends_on:
      kafka: {condition: service_healthy}
    environment:
      BOOTSTRAP_SERVERS: kafka:9092
      GROUP_ID: connect
      CONFIG_STORAGE_TOPIC: connect-configs
      OFFSET_STORAGE_TOPIC: connect-offsets
      STATUS_STORAGE_TOPIC: connect-statuses

  guard:
    <<: *detoast
    depends_on:
      sink: {condition: service_healthy}
    command: [guard, install, --sink, "postgresql://postgres@sink/shop"]
    environment: {PGPASSWORD: example}

  connectors:
    image: quay.io/debezium/connect:3.7
    depends_on:
      connect: {condition: service_started}
      guard: {condition: service_completed_successfully}
      source: {condition: service_healthy}
    volumes:
      - ./connectors:/connectors:ro
    entrypoint:
      - sh
      - -ec
      - |
        for name in source sink; do
          curl --fail --silent --show-error --retry 60 --retry-delay 2 --retry-all-errors --output /dev/null \
            --request PUT --header 'Content-Type: application/json' --data @/connectors/$$name.json \
            http://connect:8083/connectors/$$name/config
        done

  detoast:
    <<: *detoast
    depends_on:
      kafka: {condition: service_healthy}
    restart: on-failure
    command: [relay]
    environment:
      DETOAST_BROKERS: kafka:9092
      DETOAST_TOPIC: ^shop\.public\.
      DETOAST_STATE: /var/lib/detoast/state
      DETOAST_ADMIN: 0.0.0.0:9187
    ports: ["127.0.0.1:9187:9187"]
    volumes:
      - state:/var/lib/detoast

volumes:
  state:
