# See docs/deployment.md. The first run needs a password in secrets/database_password.
# For a LIMS, see compose.lims.yaml.
name: genejury

x-image: &image
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # It rotates its files.

x-service: &service
  <<: *image
  environment:
    GENEJURY_DATABASE_URL: postgresql://genejury@database:5432/genejury
    GENEJURY_DATABASE_PASSWORD_FILE: /run/secrets/database_password
    GENEJURY_EMBEDDED_WORKER: "false"
  env_file:
    - path: genejury.env # Your own settings.
      required: false
  secrets: [database_password]
  volumes: ["data:/data"] # It holds the key with which destinations' secrets are encrypted.
  networks: [default, storage]
  depends_on:
    migrate:
      condition: service_completed_successfully
  stop_grace_period: 40s

# Dask runs whatever code reaches it, so it gets no secret, and a network that only the workers share.
x-dask: &dask
  <<: *image
  profiles: [dask]
  networks: [cluster]

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: genejury
      # Checksums show a damaged page, and in the C locale no new C library can put an index out of order.
      POSTGRES_INITDB_ARGS: --data-checksums --encoding=UTF8 --locale=C
      POSTGRES_PASSWORD_FILE: /run/secrets/database_password
    # An error's detail and a failed statement can quote a row, and with it a sample ID.
    command: [postgres, -c, max_connections=200, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic]
    secrets: [database_password]
    networks: [storage]
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256m
    stop_grace_period: 60s
    logging: *logging
    healthcheck:
      # Over TCP: on its first start the image runs a temporary server that only answers on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=genejury]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *service
    command: [genejury, migrate]
    restart: "no"
    depends_on:
      database:
        condition: service_healthy
    healthcheck:
      disable: true

  api:
    <<: *service
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]

  worker:
    <<: *service
    command: [genejury, worker, --alive-file, /tmp/alive]
    networks: [default, storage, cluster]
    cpu_shares: 128 # On a busy host, an eighth of what the API gets.
    healthcheck:
      test: [CMD-SHELL, "find /tmp/alive -mmin -1 | grep -q ."]
      interval: 15s
      start_period: 60s

  dask-scheduler:
    <<: *dask
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --dashboard-address, "127.0.0.1:8787"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8787/health')"]
      interval: 10s
      start_period: 60s

  dask-worker:
    <<: *dask
    command: [dask, worker, "tcp://dask-scheduler:8786", --nworkers, auto, --no-dashboard]
    cpu_shares: 128
    depends_on:
      dask-scheduler:
        condition: service_healthy
    healthcheck:
      disable: true # It exits, and is restarted, when it loses its scheduler.

networks:
  storage:
    internal: true
  cluster:
    internal: true

volumes:
  data:
  database:

secrets:
  database_password:
    file: secrets/database_password
