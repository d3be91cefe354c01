apiVersion: apps/v1
kind: Deployment
metadata:
  name: embaudit-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        # The volumes hold only a cache, so they must not keep a node alive.
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    spec:
      # Service links would add variables named EMBAUDIT_REDIS_*.
      enableServiceLinks: false
      serviceAccountName: embaudit
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 30 # a worker drains for 25
      containers:
        - name: worker
          image: embaudit
          command: [worker]
          args: [--listen, ":8080", --cache-dir, /cache, --cache-size, 16GiB]
          envFrom:
            - configMapRef: {name: embaudit-env}
            - secretRef: {name: embaudit-s3, optional: true}
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: embaudit-redis, key: password}
            - name: EMBAUDIT_REDIS
              value: redis://:$(REDIS_PASSWORD)@embaudit-redis:6379
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          # A worker takes its threads and its memory budget from the limits.
          resources:
            requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 20Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 20Gi} # above --cache-size, or the pod is evicted
        - name: tmp
          emptyDir: {}
