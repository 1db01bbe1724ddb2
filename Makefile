# Only the benchmarks and `lint` need more than Go and make.
export CGO_ENABLED := 0
PYTHON ?= python3
GOLANGCI_LINT ?= golangci-lint
RUFF ?= ruff
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build demo test test-portable cross dist lint generate figures bench bench-avx2 bench-paths bench-wide reproduce

build:
	go build -o bin/driftline ./cmd/driftline

demo: build
	bin/driftline run pipelines/double-well.hcl
	@bin/driftline show pipelines/double-well.hcl compared

test:
	go test ./...

# The same tests on the plain Go kernels, which processors without AVX2 use.
test-portable:
	go test -tags noasm ./...

cross:
	GOOS=linux GOARCH=arm64 go build -o /dev/null ./cmd/driftline
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/driftline
	GOOS=windows GOARCH=amd64 go build -o /dev/null ./cmd/driftline

# Archives and their checksums, in dist/. The version is the commit's git tag, such as v1.2.3, or else made from its time and hash.
dist:
	go run ./internal/dist $(TARGETS)

lint:
	$(GOLANGCI_LINT) run ./...
	go vet ./...
	$(RUFF) check .

generate:
	go generate ./...

# Redraws docs/figures, by running the tutorials.
figures:
	go test ./cmd/driftline -run 'PagesRun/tutorial' -update

# The benchmarks need an idle machine, and PYTHON with the packages in testdata/peers/README.md.
# ONLY names some rows, as in `make bench ONLY="simulate-1d kde runner"`.
bench: build
	for script in workloads tables runner; do $(PYTHON) -B testdata/bench/$$script.py $(ONLY) || exit; done

bench-avx2: build
	ISA=avx2 $(PYTHON) -B testdata/bench/workloads.py $(ONLY)

bench-paths: build
	$(PYTHON) -B testdata/bench/paths.py $(ONLY)

bench-wide: build
	$(PYTHON) -B testdata/bench/wide.py $(ONLY)

# ONLY names some pipelines, as in `make reproduce ONLY="double-well lotka-volterra"`.
reproduce: build
	go run ./internal/reproduce bin/driftline $(ONLY)
