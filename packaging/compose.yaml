# A front and two bosses, with Redis, an S3 store for bundles and blobs, and PostgreSQL for history.
# No secret has a default: docs/install.md shows how to make the four in .env.
name: workaholic

x-role: &role
  build:
    context: ..
    dockerfile: packaging/Dockerfile
  restart: unless-stopped
  # Compose stops a role before what it depends on, so the last jobs can still report.
  depends_on: [redis, s3, postgres]
  # A directory, since a mounted file would not follow an editor that saves by renaming.
  volumes:
    - ${TASKS_DIR:-../internal/starter}:/srv/tasks:ro

x-settings: &settings
  WORKAHOLIC_WORKLIST: /srv/tasks/worklist.json
  WORKAHOLIC_REDIS_HOST: redis
  WORKAHOLIC_REDIS_PASSWORD: ${REDIS_PASSWORD:?set it in .env}
  WORKAHOLIC_HISTORY_POSTGRES_URL: postgres://workaholic:${POSTGRES_PASSWORD:?set it in .env}@postgres/workaholic?sslmode=disable
  WORKAHOLIC_STORAGE_ENDPOINT: http://s3:9000
  WORKAHOLIC_STORAGE_BUCKET: blobs
  WORKAHOLIC_STORAGE_REGION: us-east-1
  WORKAHOLIC_STORAGE_ACCESS_KEY: workaholic
  WORKAHOLIC_STORAGE_SECRET_KEY: ${S3_SECRET_KEY:?set it in .env}

x-boss: &boss
  <<: *role
  command: [boss]
  # Running jobs get this long to finish. Docker's own 10 s would kill them.
  stop_grace_period: 24h
  environment:
    <<: *settings
    WORKAHOLIC_WORKER_NUMBER: 4
    WORKAHOLIC_BUNDLES_ENDPOINT: http://s3:9000
    WORKAHOLIC_BUNDLES_BUCKET: bundles
    WORKAHOLIC_BUNDLES_REGION: us-east-1
    WORKAHOLIC_BUNDLES_ACCESS_KEY: workaholic
    WORKAHOLIC_BUNDLES_SECRET_KEY: ${S3_SECRET_KEY:?set it in .env}

services:
  front:
    <<: *role
    command: [front]
    ports: ["127.0.0.1:8007:8007"]
    environment:
      <<: *settings
      WORKAHOLIC_FRONT_PASSWORD: ${FRONT_PASSWORD:?set it in .env}

  boss-1: *boss
  boss-2: *boss

  redis:
    image: redis:7.4
    restart: unless-stopped
    command: [redis-server, /etc/redis.conf]
    configs: [{source: redis, target: /etc/redis.conf}]
    volumes: ["redis:/data"]

  s3:
    image: rclone/rclone:1
    restart: unless-stopped
    command: [serve, s3, /data, --addr, ":9000"]
    environment:
      # The inner quotes keep rclone from reading the pair as a list of two.
      RCLONE_AUTH_KEY: '"workaholic,${S3_SECRET_KEY:?set it in .env}"'
    # Each directory under /data is a bucket.
    volumes: ["bundles:/data/bundles", "blobs:/data/blobs"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: workaholic
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]

configs:
  redis:
    content: |
      requirepass "${REDIS_PASSWORD:?set it in .env}"
      dir /data
      appendonly yes
      appendfsync always
      maxmemory 1gb
      maxmemory-policy noeviction

volumes:
  redis:
  bundles:
  blobs:
  postgres:
