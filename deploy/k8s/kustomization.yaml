# A base to build an overlay on: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

labels:
  - pairs:
      app.kubernetes.io/name: embaudit
    includeSelectors: true

resources:
  - serviceaccount.yaml
  - redis.yaml
  - worker.yaml
  - job.yaml
  - cronjob.yaml

configMapGenerator:
  - name: embaudit-env
    literals:
      - EMBAUDIT_LOG_FORMAT=json
  - name: embaudit-spec
    files:
      - audit.yaml
    options:
      # A Job's pod cannot be edited, so a new spec must not bring a new name.
      disableNameSuffixHash: true

replacements:
  - source: {kind: Job, name: embaudit-first, fieldPath: spec}
    targets:
      - select: {kind: CronJob, name: embaudit}
        fieldPaths: [spec.jobTemplate.spec]
