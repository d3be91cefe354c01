# Bind a cloud role to this account to reach S3 without keys.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: embaudit
automountServiceAccountToken: false
