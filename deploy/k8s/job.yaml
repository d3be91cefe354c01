# The audit, once, as soon as it is applied. The CronJob gets a copy of this spec.
apiVersion: batch/v1
kind: Job
metadata:
  name: embaudit-first
spec:
  backoffLimit: 6
  # A run that fails less than 12 hours before the next one passes its date on.
  activeDeadlineSeconds: 39600
  # There is no podFailurePolicy: with one, a pod on an unreachable node is never replaced.
  # So every failure is retried, and EMBAUDIT_ONCE keeps a failed gate from auditing again.
  template:
    metadata:
      labels:
        app.kubernetes.io/component: producer
    spec:
      restartPolicy: Never
      # Service links would add variables named EMBAUDIT_REDIS_*.
      enableServiceLinks: false
      serviceAccountName: embaudit
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: producer
          image: embaudit
          command: [producer]
          args: [run, /spec/audit.yaml]
          envFrom:
            - configMapRef: {name: embaudit-env}
            - secretRef: {name: embaudit-s3, optional: true}
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: embaudit-redis, key: password}
            - name: EMBAUDIT_REDIS
              value: redis://:$(REDIS_PASSWORD)@embaudit-redis:6379
            - name: EMBAUDIT_ONCE
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spec, mountPath: /spec, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: spec
          configMap: {name: embaudit-spec}
        - name: tmp
          emptyDir: {}
