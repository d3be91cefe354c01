# An overlay replaces this file with its own audit.
data:
  path: s3://audits/embeddings/
out: s3://audits/nightly/{date}
baseline: previous
gates:
  fail_on_drift: true
