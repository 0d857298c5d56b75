# Put the four secrets in .env first; docs/deployment.md has a line that makes them.
name: greenroom

x-greenroom: &greenroom
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  environment:
    GREENROOM_ADMIN_KEY: ${GREENROOM_ADMIN_KEY:?set it in .env}
    GREENROOM_DATABASE_URL: postgresql://greenroom:${POSTGRES_PASSWORD:?set it in .env}@postgres/greenroom
    GREENROOM_STORAGE_URL: s3://greenroom
    GREENROOM_EMBEDDED_WORKER: "false"
    GREENROOM_IMPORT_ROOTS: ${GREENROOM_IMPORT_ROOTS:-}
    GREENROOM_WEBHOOK_HOSTS: ${GREENROOM_WEBHOOK_HOSTS:-}
    AWS_ENDPOINT: http://s3:8333
    AWS_ALLOW_HTTP: "true"
    AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?set it in .env}
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in .env}
  depends_on:
    postgres: { condition: service_healthy }
    s3: { condition: service_healthy }

services:
  api:
    <<: *greenroom
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *greenroom
    command: [greenroom, worker, --metrics-port, "9100", --metrics-host, 0.0.0.0]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100', timeout=5)"]
      start_period: 30s

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: greenroom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    shm_size: 256mb  # Parallel queries and VACUUM can need more than Docker's 64 MB.
    command: [postgres, -c, max_connections=300]
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, greenroom]
      interval: 5s

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    environment:
      AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?set it in .env}
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in .env}
    # Only its S3 port checks keys, and opening that would open the gRPC admin port beside it.
    # So it has no network at all, and the service below passes S3 calls to its socket.
    network_mode: none
    command: [server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -master.telemetry=false, -volume.max=0, -master.volumeSizeLimitMB=1024, -s3, -s3.port.iceberg=0, -s3.localSocket=/data/s3.sock]
    volumes: [files:/data]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 30s

  s3:
    image: alpine/socat:1.8.0.0
    restart: unless-stopped
    command: ["TCP-LISTEN:8333,fork,reuseaddr,nodelay,backlog=256", "UNIX-CONNECT:/data/s3.sock"]
    volumes: ["files:/data:ro"]
    depends_on:
      seaweedfs: { condition: service_healthy }
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8333/healthz"]
      interval: 5s

volumes:
  database:
  files:
