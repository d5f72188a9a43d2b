# For the profile `cluster`. The database is reachable only from these containers.
x-member: &member
  build: .
  profiles: [cluster]
  environment:
    LIKEWISE_DATABASE_URL: postgresql://likewise@postgres/likewise
    PGPASSWORD: ${POSTGRES_PASSWORD:-likewise}
    # The image makes this folder, so that its user may write to the volume.
    LIKEWISE_MODEL_STORE: /models
    LIKEWISE_TRAINER: "false"
    # The replica that starts first makes the key here, and the other finds it. The image makes this folder too.
    LIKEWISE_API_KEY_FILE: /keys/api-key
    LIKEWISE_API_KEY: "${LIKEWISE_API_KEY:-}"
    LIKEWISE_CORS_ORIGINS: "${LIKEWISE_CORS_ORIGINS:-}"
  volumes:
    - models:/models
    - keys:/keys
  depends_on:
    postgres: { condition: service_healthy }
  stop_grace_period: 30s
  restart: unless-stopped

services:
  likewise:
    build: .
    command: ["serve", "--demo"]
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      # Calls from this machine reach the container from a bridge address, and may ask the demo with no key.
      # All else needs the key, which `docker compose exec likewise likewise keys show` prints.
      LIKEWISE_TRUSTED_NETWORKS: "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16"
      LIKEWISE_API_KEY: "${LIKEWISE_API_KEY:-}"
      LIKEWISE_CORS_ORIGINS: "${LIKEWISE_CORS_ORIGINS:-}"
    volumes:
      - data:/data
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    profiles: [cluster]
    environment:
      POSTGRES_USER: likewise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-likewise}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, likewise]
      interval: 2s
      retries: 30
    restart: unless-stopped

  replica-1:
    <<: *member
    ports: ["127.0.0.1:8001:8000"]

  replica-2:
    <<: *member
    ports: ["127.0.0.1:8002:8000"]

  worker:
    <<: *member
    command: [worker]
    healthcheck: { disable: true }

volumes:
  data:
  database:
  models:
  keys:
