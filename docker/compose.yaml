# docs/deploying.md describes this. Its settings come from .env; see env.example.
name: tierce

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging:
    driver: local # which rotates

x-tierce: &tierce
  <<: *service
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: tierce
    args:
      EXTRAS: ${TIERCE_EXTRAS:-}
  init: true
  networks: [front, data]
  environment:
    DATABASE_URL: postgis://tierce@postgis/tierce
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in docker/.env}
    REDIS_URL: redis://redis
    TIERCE_URL: ${TIERCE_URL:?Set it in docker/.env, such as https://noise.example.org}
    TIERCE_SECRET_KEY: ${TIERCE_SECRET_KEY:?Set it in docker/.env}
    FORWARDED_ALLOW_IPS: "*" # only the proxy publishes a port, and it replaces X-Forwarded-For
    EMAIL_URL:
    TIERCE_EMAIL_FROM:
    TIERCE_METRICS_TOKEN:
    TIERCE_DATABASE_GB:
    TIERCE_LIMIT_SCALE:
    TIERCE_WEBHOOK_NETWORKS:
    TIERCE_ACCESS_LOG:
  depends_on:
    migrate:
      condition: service_completed_successfully

x-worker: &worker
  <<: *tierce
  healthcheck:
    test: ["CMD-SHELL", 'find "$$TIERCE_HOME/pulse" -mmin -1 | grep -q .']
    start_period: 60s

services:
  # Also for commands: docker compose run --rm migrate backup
  migrate:
    <<: *tierce
    command: [migrate]
    restart: "no"
    volumes: ["backups:/backups"]
    depends_on:
      postgis:
        condition: service_healthy
      redis:
        condition: service_healthy

  web:
    <<: *tierce
    command: [serve, --host, 0.0.0.0]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz?workers=false')"]
      start_period: 60s

  analysis:
    <<: *worker
    command: [worker, analysis]

  listening:
    <<: *worker
    command: [worker, listening]

  jobs:
    <<: *worker
    command: [worker, jobs, learning]

  scheduler:
    <<: *worker
    command: [worker, scheduled]

  mqtt:
    <<: *tierce
    command: [mqtt, run]

  postgis:
    <<: *service
    image: postgis/postgis:18-3.6
    user: postgres
    command: [postgres, -c, max_connections=300, -c, shared_buffers=256MB, -c, jit=off, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: tierce
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in docker/.env}
    shm_size: 256mb
    stop_grace_period: 60s
    networks: [data]
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, tierce] # over TCP, which is closed while the database is being made
      interval: 5s
      start_period: 120s

  redis:
    <<: *service
    image: redis:8
    user: redis
    command: [redis-server, --save, ""] # it holds nothing that must last
    networks: [data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  proxy:
    <<: *service
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: proxy
    cap_add: [NET_BIND_SERVICE]
    environment:
      TIERCE_URL: ${TIERCE_URL:?Set it in docker/.env, such as https://noise.example.org}
    ports: ["80:80", "443:443"]
    networks: [front]
    volumes: ["certificates:/data"]
    depends_on: [web]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "80"]

networks:
  front:
  data:
    internal: true

volumes:
  database:
  backups:
  certificates:
