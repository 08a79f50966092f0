# Two instances of relay, which share the partitions. Push the image to your registry, and name it below.
apiVersion: v1
kind: Service
metadata:
  name: detoast
spec:
  clusterIP: None
  # An instance that is not ready must still be scraped.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: detoast}
  ports:
    - {name: admin, port: 9187}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: detoast
spec:
  serviceName: detoast
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: detoast}
  template:
    metadata:
      labels: {app.kubernetes.io/name: detoast}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9187"}
    spec:
      automountServiceAccountToken: false
      # Their variables would start with DETOAST_ too.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: detoast
          image: detoast:0.2.0
          args: [relay]
          env:
            - {name: DETOAST_BROKERS, value: "kafka:9092"}
            - {name: DETOAST_TOPIC, value: '^shop\.public\.'}
            - {name: DETOAST_STATE, value: /var/lib/detoast/state}
            - {name: DETOAST_MEMORY, value: 256MiB}
            - {name: DETOAST_ADMIN, value: "0.0.0.0:9187"}
            - {name: DETOAST_LOG_FORMAT, value: json}
          envFrom:
            # Such as DETOAST_SOURCE and PGPASSWORD.
            - secretRef: {name: detoast, optional: true}
          ports:
            - {name: admin, containerPort: 9187}
          # Opening a large state folder after a crash takes a while.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            # --memory, and room for a few copies of the largest row.
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/detoast}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
