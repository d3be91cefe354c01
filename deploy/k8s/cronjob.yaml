apiVersion: batch/v1
kind: CronJob
metadata:
  name: embaudit
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC # as {date} is
  concurrencyPolicy: Replace # a Job with a pod on a lost node never ends, and Forbid would wait for it
  startingDeadlineSeconds: 3600
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec: {} # kustomization.yaml fills this in from job.yaml
