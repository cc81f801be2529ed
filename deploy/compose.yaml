# Prefect's server and worker, and a Dask cluster, on one machine:
#   export PREFECT_API_AUTH_STRING=USER:PASSWORD CAUTIOUS_DATA=/srv/cautious CAUTIOUS_UID=$(id -u)
#   docker compose -f deploy/compose.yaml up -d
# Add `--scale dask-worker=8` for more workers. Only Prefect publishes a port, on localhost.
name: cautious

x-service: &service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      UID: ${CAUTIOUS_UID:-1000}
  init: true
  restart: unless-stopped

x-data: &data ${CAUTIOUS_DATA:-../data}:/data

# For s3:// addresses. A profile needs its files: set CAUTIOUS_AWS to their folder, such as ~/.aws.
x-aws-files: &aws-files ${CAUTIOUS_AWS:-no-aws-files}:/home/cautious/.aws:ro
# These are passed on from the shell where set.
x-aws: &aws
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_PROFILE:
  AWS_REGION:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:

# Dask takes orders only from holders of this key, which the service dask-key makes.
x-dask-key: &dask-key dask-key:/home/cautious/.dask-key
x-dask: &dask
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: &key /home/cautious/.dask-key/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: *key
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: *key
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: *key

x-login: &login ${PREFECT_API_AUTH_STRING:?Set it to USER:PASSWORD, for Prefect's pages and API}

x-prefect: &prefect
  PREFECT_API_AUTH_STRING: *login
  PREFECT_API_URL: http://prefect-server:4200/api
  DO_NOT_TRACK: "1"

services:
  prefect-server:
    <<: *service
    command: prefect server start --host 0.0.0.0 --port 4200 --analytics-off
    environment:
      PREFECT_SERVER_API_AUTH_STRING: *login
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200,http://localhost:4200
      # By default a restart forgets who holds a deployment's one slot, which crashes that run.
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      # The installed package is read-only, and the server unpacks its pages at start.
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/prefect-ui
    ports:
      - 127.0.0.1:4200:4200
    volumes:
      - prefect:/home/cautious/.prefect
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:4200/api/health")
      interval: 5s
      start_period: 5m

  # Runs at each `up`, so an edit of prefect.yaml needs no new image.
  prefect-deploy:
    <<: *service
    restart: "no"
    command:
      - sh
      - -c
      - >-
        prefect work-pool create cautious --type process --overwrite &&
        prefect --no-prompt deploy --all --prefect-file deploy/prefect.yaml
    environment: *prefect
    volumes:
      - ./prefect.yaml:/home/cautious/deploy/prefect.yaml:ro
    depends_on:
      prefect-server:
        condition: service_healthy

  prefect-worker:
    <<: *service
    # The name forbids a second worker, whose recovery would take this one's runs for dead.
    container_name: ${COMPOSE_PROJECT_NAME}-prefect-worker
    command:
      - sh
      - -c
      - >-
        python -m cautious.flows.recovery cautious &&
        exec prefect worker start --pool cautious
    environment:
      <<: [*prefect, *aws, *dask]
      DASK_SCHEDULER_ADDRESS: tls://dask-scheduler:8786
      CAUTIOUS_NOTIFY:
      PGPASSWORD:
      # Each wait is twice the last, so the worker outlasts an hour without the server.
      PREFECT_CLIENT_MAX_RETRIES: "11"
    volumes: [*data, *aws-files, *dask-key]
    depends_on:
      <<: &after-key
        dask-key:
          condition: service_completed_successfully
      prefect-deploy:
        condition: service_completed_successfully

  dask-key:
    <<: *service
    restart: "no"
    command:
      - sh
      - -c
      - >-
        cd /home/cautious/.dask-key && umask 077 && test -s dask.pem ||
        openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=dask
        -keyout dask.pem -out dask.pem
    volumes: [*dask-key]

  # Dask's web pages have no login, so they stay inside each container.
  dask-scheduler:
    <<: *service
    command: >-
      dask scheduler --protocol tls --host 0.0.0.0 --port 8786
      --no-dashboard --dashboard-address 127.0.0.1:0
    environment: *dask
    volumes: [*dask-key]
    depends_on: *after-key

  dask-worker:
    <<: *service
    command: >-
      dask worker tls://dask-scheduler:8786 --nthreads 1 --memory-limit 0
      --no-dashboard --dashboard-address 127.0.0.1:0
    environment:
      <<: [*aws, *dask]
    volumes: [*data, *aws-files, *dask-key]
    deploy:
      replicas: 2
    depends_on:
      - dask-scheduler

volumes:
  prefect:
  dask-key:
  no-aws-files:
