# Copy .env.example to .env, fill in TELEGRAM_BOT_TOKEN and POSTGRES_PASSWORD, then: docker compose up --detach
name: quartile

x-logging: &logging
  driver: local

x-quartile: &quartile
  build: .
  env_file: .env
  environment:
    DATABASE_URL: postgresql://quartile@postgres/quartile
    # Apart from the URL, so that it needs no escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    QUARTILE_HOME: /data
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: *logging

services:
  bot: *quartile

  # docker compose --profile workers up --detach --scale worker=2
  worker:
    <<: *quartile
    command: [worker]
    profiles: [workers]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: quartile
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on its socket and is then restarted.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=quartile]
      interval: 5s
      retries: 12
    shm_size: 256mb
    restart: unless-stopped
    logging: *logging

volumes:
  data:
  postgres:
