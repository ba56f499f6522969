# The API with its job runner, PostgreSQL, and a Dask cluster that does the fitting. See docs/deployment.md.
name: fitserve

x-fitserve: &fitserve
  build: .
  init: true
  restart: unless-stopped

services:
  api:
    <<: *fitserve
    command: [fitserve, serve]
    environment:
      FITSERVE_API_KEY: ${FITSERVE_API_KEY:-}
      FITSERVE_DATABASE_URL: postgresql://fitserve@postgres:5432/fitserve
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, in the environment or in .env}
      FITSERVE_DASK_SCHEDULER: tcp://scheduler:8786
      FITSERVE_LOG_FORMAT: json
    ports:
      - 127.0.0.1:${FITSERVE_PORT:-8000}:8000
    networks: [default, database, cluster]
    volumes:
      - data:/data
    stop_grace_period: 30s
    depends_on:
      postgres: {condition: service_healthy}
      scheduler: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/ready"]
      interval: 10s
      start_period: 60s

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: fitserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, in the environment or in .env}
    networks: [database]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, fitserve]
      interval: 3s
      start_period: 60s

  scheduler:
    <<: *fitserve
    command: [dask, scheduler, --host, "scheduler:8786", --no-dashboard, --dashboard-address, "127.0.0.1:8787"]
    networks: [cluster]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8787/health"]
      interval: 3s
      start_period: 60s

  worker:
    <<: *fitserve
    command:
      - dask
      - worker
      - tcp://scheduler:8786
      - --nthreads=${DASK_WORKER_CORES:-1}
      - --no-nanny
      - --no-dashboard
      - --dashboard-address=127.0.0.1:8788
      - --preload=fitserve.worker.cluster_task
    networks: [cluster]
    deploy:
      replicas: ${DASK_WORKERS:-2}
    depends_on:
      scheduler: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8788/health"]
      interval: 10s
      start_period: 60s

networks:
  database: {internal: true}
  cluster: {internal: true}

volumes:
  data:
  postgres:
