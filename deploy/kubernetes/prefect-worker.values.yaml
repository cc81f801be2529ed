# Values for Prefect's chart prefect-worker. docs/operations.md has the steps.
# Each flow runs in this pod, and gives its work to the Dask cluster of dask-cluster.yaml.
worker:
  image:
    repository: registry.example.com/cautious
    prefectTag: 0.1.0
  # The recovery takes every run under way for a dead one, so there must be no second worker.
  replicaCount: 1
  config:
    workPool: cautious
    type: process
    installPolicy: never
    http2: false
  apiConfig: selfHostedServer
  selfHostedServerApiConfig:
    apiUrl: &api http://prefect-server:4200/api
    basicAuth: {enabled: true, existingSecret: prefect-login}
  extraEnvVarsCM: dask-settings
  extraEnvVarsSecret: cautious-storage
  extraEnvVars:
    - {name: DASK_SCHEDULER_ADDRESS, value: "tls://cautious-scheduler:8786"}
    # Each wait is twice the last, so the worker outlasts an hour without the server.
    - {name: PREFECT_CLIENT_MAX_RETRIES, value: "11"}
    - &notify
      name: CAUTIOUS_NOTIFY
      valueFrom:
        secretKeyRef: {name: cautious-notify, key: addresses, optional: true}
  extraVolumes:
    - name: dask-key
      secret: {secretName: dask-key, defaultMode: 0440}
  extraVolumeMounts:
    - {name: dask-key, mountPath: /etc/dask-key, readOnly: true}
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {cpu: "2", memory: 4Gi}
  initContainer:
    extraContainers:
      - name: recovery
        image: registry.example.com/cautious:0.1.0
        args: [python, -m, cautious.flows.recovery, cautious]
        env:
          - {name: PREFECT_HOME, value: /tmp/prefect}
          - {name: PREFECT_API_URL, value: *api}
          - name: PREFECT_API_AUTH_STRING
            valueFrom:
              secretKeyRef: {name: prefect-login, key: auth-string}
          - *notify

# A process worker starts no pods.
role: {create: false}
rolebinding: {create: false}
