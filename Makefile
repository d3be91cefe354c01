export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
PYTHON ?= python3
SHA256 := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

KERNELS := ./engine/gram ./engine/compact ./engine/critic ./engine/search ./engine/internal/simd/...
CONCURRENT := ./engine/gram ./engine/compact ./engine/critic ./storage ./storage/table/... ./internal/s3 \
	./pipeline/internal/tasks/cache ./pipeline/internal/tasks/executor/... ./pipeline/internal/outputs/lock ./pipeline/internal/steps/ingest \
	./pipeline/internal/steps/summary ./pipeline/internal/tasks/task ./pipeline/internal/tasks/shuffle ./pipeline/internal/tasks/dataset
# These pass through every stage between them. All tests of ./pipeline would take too long under the race detector.
WHOLE_AUDITS := ResourcesDoNot|DamagedScratch|StatusFollows|PlantedFaults|ANewKind|ABackfill|ConceptsAsColumns|HoldoutErrors

.PHONY: build demo cluster-demo test test-python race test-arm64 test-avx512 lint generate reference bench compare dist archives wheels clean

build:
	go build -o bin/ ./cmd/...

demo: build
	bin/producer run examples/fashion/audit.yaml

# Needs redis-server, and minio or weed.
cluster-demo: build
	deploy/cluster-demo.sh

# EMBAUDIT_TEST_ALL=1 adds the slow tests, and fails those that lack a server or data.
test: build
	go test -timeout 20m ./...

# Needs the package and its tools: pip install --editable '.[models]' --group dev
test-python:
	$(PYTHON) -m pytest

race:
	CGO_ENABLED=1 go test -race -timeout 20m $(CONCURRENT)
	CGO_ENABLED=1 go test -race -timeout 20m -run '$(WHOLE_AUDITS)' ./pipeline

# Needs qemu-user, whose default CPU has the dot product extension.
test-arm64:
	EMBAUDIT_TEST_CODES=1 GOARCH=arm64 go test -short -exec qemu-aarch64-static $(KERNELS)

# Needs Bochs; the script names the packages. A CPU with AVX-512 and VNNI runs those kernels in `make test`.
test-avx512:
	TESTFLAGS=-test.short engine/internal/simd/simdtest/avx512.sh ./engine/gram ./engine/compact ./engine/search ./engine/internal/simd

lint:
	golangci-lint run
	cd engine/internal/simd/gen && golangci-lint run
	ruff check
	ruff format --check
	mypy

# The assembly kernels.
generate:
	go generate ./engine/...

# The schemas, the record in api/, and the tables in docs/reference.
reference: build
	go test ./internal/surface -update
	go test ./pipeline -run PayloadsChange -update

# The NumPy ratios need bench/requirements.txt, and the cluster's need its servers.
bench: build
	go test -p 1 -run '^$$' -bench 'GramSums/(avx|neon)|CrossSums|GreedyPass|Compact' ./engine/gram ./engine/critic ./engine/compact
	go test -run '^$$' -bench . -cpu 1 ./bench
	go test -run '^$$' -bench 'Cluster|Growth' -benchtime 1x -timeout 30m ./pipeline/internal/e2e

# Against the peers, which it installs from PyPI.
compare: build
	test -d .venv || python3 -m venv .venv
	.venv/bin/pip install --quiet -r bench/requirements.txt
	.venv/bin/python bench/compare.py
	.venv/bin/python bench/findings.py
	.venv/bin/python bench/health.py
	.venv/bin/python bench/neighbours.py
	.venv/bin/python bench/concepts.py
	.venv/bin/python bench/slices.py
	.venv/bin/python bench/traffic.py clumps groups slow shifted batch sandals
	.venv/bin/python bench/prototypes.py
	.venv/bin/python bench/betting_wide.py
	.venv/bin/python bench/memory.py
	.venv/bin/python bench/ingest.py bin/producer

dist: archives wheels
	cd $(DIST) && $(SHA256) embaudit_$(VERSION)_*.tar.gz *.whl > SHA256SUMS

archives:
	@mkdir -p $(DIST)
	@set -e; for platform in $(PLATFORMS); do \
		name=embaudit_$(VERSION)_$${platform%/*}_$${platform#*/}; echo $(DIST)/$$name.tar.gz; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -o $(DIST)/$$name/ \
			-ldflags '-s -w -X github.com/embaudit/embaudit/internal/version.release=$(VERSION)' ./cmd/...; \
		cp -R LICENSE README.md CHANGELOG.md docs schemas $(DIST)/$$name/; \
		tar -C $(DIST) -czf $(DIST)/$$name.tar.gz $$name; \
		rm -r $(DIST)/$$name; \
	done

# Their version comes from the latest git tag.
wheels:
	@set -e; for platform in $(PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(PYTHON) -m pip wheel --no-deps --wheel-dir $(DIST) .; \
	done

clean:
	rm -rf bin dist out examples/*/out
