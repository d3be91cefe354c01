#!/usr/bin/env bash
# Runs the demo audit as docker-compose.yml does, but as plain processes on
# loopback: Redis, an S3 server (MinIO or SeaweedFS), two workers and a producer.
#
# Usage: deploy/cluster-demo.sh [OUT], after `make build`.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/out/cluster-demo}

fail() {
	echo "cluster-demo: $*" >&2
	exit 1
}
have() { command -v "$1" >/dev/null; }

have redis-server || fail "redis-server is not on the PATH"
have minio || have weed || fail "neither minio nor weed (SeaweedFS) is on the PATH"
have curl || fail "curl is not on the PATH"
[[ -x $root/bin/producer ]] || fail "run \`make build\` first"

dir=$(mktemp -d)
pids=()
stop() {
	for pid in ${pids[@]+"${pids[@]}"}; do
		kill -KILL "$pid" # all their state is thrown away
		wait "$pid"
	done 2>/dev/null || true
	rm -rf "$dir"
}
trap stop EXIT

# start NAME COMMAND... runs a command in the background, with a log.
start() {
	"${@:2}" >"$dir/$1.log" 2>&1 &
	pids+=($!)
}

# await NAME COMMAND... repeats a command until the last process started satisfies it.
await() {
	for _ in $(seq 600); do
		sleep 0.2
		kill -0 $! 2>/dev/null || break
		"${@:2}" >/dev/null 2>&1 && return
	done
	cat "$dir/$1.log" >&2
	fail "$1 did not start"
}

# Nothing of the user's own account or cluster may reach the demo.
unset "${!AWS_@}" "${!EMBAUDIT_@}"
port=$((20000 + RANDOM % 200 * 10))
secret=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
export AWS_ACCESS_KEY_ID=demo-access-key AWS_SECRET_ACCESS_KEY=$secret AWS_REGION=us-east-1
export AWS_ENDPOINT_URL=http://127.0.0.1:$((port + 1)) EMBAUDIT_REDIS=redis://:$secret@127.0.0.1:$port

start redis redis-server --bind 127.0.0.1 --port $port --requirepass "$secret" --dir "$dir" --save ""
await redis grep -q "Ready to accept" "$dir/redis.log"

mkdir "$dir/s3"
if have minio; then
	start s3 env MINIO_ROOT_USER="$AWS_ACCESS_KEY_ID" MINIO_ROOT_PASSWORD="$secret" MINIO_UPDATE=off MINIO_BROWSER=off \
		minio server --address 127.0.0.1:$((port + 1)) --certs-dir "$dir/certs" "$dir/s3"
else
	start s3 weed server -dir="$dir/s3" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
		-master.volumeSizeLimitMB=64 -volume.max=32 -s3 -s3.port=$((port + 1)) -s3.port.iceberg=0 \
		-master.port=$((port + 2)) -volume.port=$((port + 3)) -filer.port=$((port + 4))
fi
await s3 curl --fail --noproxy '*' --request PUT --aws-sigv4 "aws:amz:$AWS_REGION:s3" --user "$AWS_ACCESS_KEY_ID:$secret" \
	--header "x-amz-content-sha256: UNSIGNED-PAYLOAD" "$AWS_ENDPOINT_URL/audits"

for worker in worker-1 worker-2; do
	start $worker "$root/bin/worker" --cache-dir "$dir/$worker"
done

if ! "$root/bin/producer" run "$root/examples/fashion/audit.yaml" --out "$out" --set work=s3://audits/work; then
	tail -n 20 "$dir"/worker-*.log >&2
	exit 1
fi
