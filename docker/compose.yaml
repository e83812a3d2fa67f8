# docker compose -f docker/compose.yaml up --build [--scale consumer=3]
name: stream-nb

x-stream-nb: &stream-nb
  build:
    context: ..
    dockerfile: docker/Dockerfile
  depends_on:
    topics:
      condition: service_completed_successfully

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list
      interval: 10s
      timeout: 20s
      start_period: 60s

  topics:
    image: apache/kafka:4.4.0
    depends_on:
      kafka:
        condition: service_healthy
    entrypoint: [sh, -ec]
    command:
      - for topic in events predictions; do
        /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
        --create --if-not-exists --partitions 6 --topic $$topic; done

  # Replays the shuttle data set, which comes with river.
  publisher:
    <<: *stream-nb
    entrypoint: [sh, -ec]
    command:
      - exec stream-nb publish /opt/stream-nb/lib/python*/site-packages/river/datasets/shuttle.csv.gz
        kafka://kafka:19092/events --rate 200

  # Each replica gets a volume of its own from the image, and a port of the range for its dashboard.
  consumer:
    <<: *stream-nb
    command: >
      run kafka://kafka:19092/events --label anomaly --output kafka://kafka:19092/predictions
      --shared --kafka-client librdkafka --http 0.0.0.0:8000
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:8000-8015:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 60s

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro

volumes:
  kafka:
