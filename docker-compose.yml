# The demo audit on Redis, an S3 server and two workers:
#
#   docker compose up --build --exit-code-from producer
#   docker compose cp producer:/out .
#
# No port is published, so these throwaway keys are of use only inside.
name: embaudit

x-keys: &keys
  AWS_ACCESS_KEY_ID: demo-access-key
  AWS_SECRET_ACCESS_KEY: demo-secret-key

x-embaudit: &embaudit
  build: .
  environment:
    <<: *keys
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_REGION: us-east-1
    EMBAUDIT_REDIS: redis://redis:6379
  depends_on:
    redis: {condition: service_healthy}
    s3: {condition: service_healthy}

services:
  producer:
    <<: *embaudit
    command: [producer, run, /demo/audit.yaml, --out, /out, --set, "work=s3://audits/work"]
    volumes:
      - ./examples/fashion:/demo:ro
      - out:/out

  worker:
    <<: *embaudit
    command: [worker, --cache-dir, /cache]
    stop_grace_period: 30s
    deploy:
      replicas: 2

  redis:
    image: redis:7.4-alpine
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 1s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.44
    command: [mini, -dir=/data, -master.telemetry=false, -webdav=false, -admin.ui=false]
    environment:
      <<: *keys
      S3_BUCKET: audits
    healthcheck:
      # The server calls itself healthy before it has made the bucket.
      test:
        - CMD-SHELL
        - >-
          curl --fail --silent --head --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 --user "$$AWS_ACCESS_KEY_ID:$$AWS_SECRET_ACCESS_KEY"
          --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "http://127.0.0.1:8333/$$S3_BUCKET"
      interval: 1s
      start_period: 60s

volumes:
  out:
