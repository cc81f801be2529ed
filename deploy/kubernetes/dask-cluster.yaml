# A Dask cluster for Dask's Kubernetes operator. docs/operations.md has the steps.
# It takes orders only from holders of the key in the secret dask-key.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: cautious
spec:
  scheduler:
    spec:
      automountServiceAccountToken: false
      securityContext: &user
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      volumes: &key-volume
        - name: dask-key
          secret: {secretName: dask-key, defaultMode: 0440}
      containers:
        - name: scheduler
          image: &image registry.example.com/cautious:0.1.0
          args: [dask, scheduler, --protocol, tls, --port, "8786", --no-dashboard]
          envFrom:
            - configMapRef: {name: dask-settings}
          ports:
            - {name: tcp-comm, containerPort: 8786}
            - {name: http-dashboard, containerPort: 8787}
          readinessProbe:
            httpGet: {port: http-dashboard, path: /health}
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext: &no-privileges
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: &key-mount
            - {name: dask-key, mountPath: /etc/dask-key, readOnly: true}
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: cautious
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm}
        # The operator needs an answer here when it scales down. Only /health is served.
        - {name: http-dashboard, protocol: TCP, port: 8787, targetPort: http-dashboard}
  worker:
    replicas: 4
    spec:
      automountServiceAccountToken: false
      securityContext: *user
      volumes: *key-volume
      containers:
        - name: worker
          image: *image
          args:
            - dask
            - worker
            - tls://cautious-scheduler:8786
            - --name=$(DASK_WORKER_NAME)
            - --nthreads=1
            - --memory-limit=0
            - --no-dashboard
            - --dashboard-address=127.0.0.1:0
          envFrom:
            - configMapRef: {name: dask-settings}
            - secretRef: {name: cautious-storage, optional: true}
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext: *no-privileges
          volumeMounts: *key-mount
---
# The Prefect worker reads these too.
apiVersion: v1
kind: ConfigMap
metadata:
  name: dask-settings
data:
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /etc/dask-key/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /etc/dask-key/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /etc/dask-key/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /etc/dask-key/dask.pem
  DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES: '["distributed.http.health"]'
