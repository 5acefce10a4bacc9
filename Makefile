VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
CONTAINER_TOOL ?= $(shell for tool in docker podman buildah; do command -v $$tool && break; done)
IMAGE_BUILD_FLAGS = -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
RACE_FLAG = $(if $(filter 1,$(RACE)),-race)
# The versions of Argo CD that e2e runs.
ARGOCD ?= 2.14 3.2
# Go's test cache cannot see a change in the binary that the tests build, hence -count=1.
TEST_FLAGS = -count=1 -timeout 60m $(RACE_FLAG)
TEST_BINARY = $(CURDIR)/bin/test/berth$(RACE_FLAG)
RACE_BINARY = $(CURDIR)/bin/test/berth-race

# The suites of make test: the long ones, which can also run against another cluster, and the rest.
REMOTE_SUITES = ./test/teardown ./test/sharing ./test/sleep
OTHER_SUITES = $(filter-out $(REMOTE_SUITES) $(addprefix ./test/,clusters faults packaging planners upgrade),$(sort $(wildcard ./test/*)))
# The tests that SHORT=1 runs on the newest Argo CD only. They are about Berth's own decisions, and
# the other tests cover what they need of Argo CD.
ANY_ARGOCD = $(wildcard $(patsubst %,e2e/%_test.go,advice brake head_start other_application other_clusters regenerated renamed reopened))

# tests_in is a pattern for the tests in some files.
tests_in = '^($(shell sed -n 's/^func \(Test[[:alnum:]_]*\).*/\1/p' $(1) | paste -sd '|' -))$$'

need_image = $(if $(IMG),,$(error No image is published, so name your own: make $@ IMG=registry.example.com/berth:dev))
need_container_tool = $(if $(CONTAINER_TOOL),,$(error make $@ needs docker, podman or buildah))

.PHONY: help build generate check-generated lint control-plane argocd test-binary test test-unit test-race test-remote \
	test-clusters test-faults test-upgrade test-packaging test-oldest-kubernetes test-pods e2e test-matrix demo sandbox bench linux-binaries push deploy image

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-24s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/berth
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/berth ./cmd/berth

generate: ## Write the deep copies, the CRDs, the RBAC role and the page on JSON
	hack/generate

check-generated: ## Fail if `make generate` would change anything
	hack/generate --check

# The linter caches findings under the path of the checkout that it first saw, so checkouts cannot share a cache.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: ## Run go vet, golangci-lint and actionlint
	go vet ./...
	go -C e2e vet ./...
	go -C hack/image vet ./...
	lint=$$(hack/tool golangci-lint) && for module in . e2e hack/image; do (cd $$module && "$$lint" run) || exit; done
	@# Loading Argo CD 3's types takes minutes, so its program must be the one that was just checked.
	for file in $$(ls e2e/argocd3/*.go e2e/argocd/*.go | sed 's|.*/||' | sort -u); do \
		sed 's|/argo-cd/v2/|/argo-cd/v3/|' e2e/argocd/$$file | diff -u - e2e/argocd3/$$file || exit; \
	done
	lint=$$(hack/tool actionlint) && "$$lint" .github/workflows/*.yaml

# Fetched ahead of the tests, where its progress shows and no timeout is running.
control-plane:
	@for tool in etcd argocd-crds-2 argocd-crds-3; do hack/tool $$tool >/dev/null || exit; done

argocd:
	@for version in $(ARGOCD); do hack/tool argocd-$$version >/dev/null || exit; done

# Built once here, or each package would link its own.
test-binary:
	go build $(RACE_FLAG) -o '$(TEST_BINARY)' ./cmd/berth

# The packages mostly wait, so they run side by side, the longest first.
test: test-unit control-plane test-binary ## Run the unit and control-plane tests (RACE=1 adds the race detector)
	BERTH_BINARY='$(TEST_BINARY)' go test $(TEST_FLAGS) -p 3 $(addsuffix /...,$(REMOTE_SUITES) $(OTHER_SUITES)) ./hack/...

test-unit: ## Run the tests that need no cluster
	go test $(RACE_FLAG) ./api/... ./cmd/... ./controllers/... ./internal/... ./test/planners/...

# A race in a test's own code is no fault of Berth's, so the suites are not compiled a second time.
test-race: control-plane ## Find races: in the packages that share state, and in the binary under test-remote and the templates suite
	$(MAKE) --no-print-directory test-binary RACE=1
	go test -race ./controllers/... ./internal/kube/... ./internal/login/... ./internal/results/... $(addprefix ./internal/,cache cluster hub view)
	BERTH_BINARY='$(RACE_BINARY)' go test $(TEST_FLAGS) $(REMOTE_SUITES) -remote
	BERTH_BINARY='$(RACE_BINARY)' go test $(TEST_FLAGS) ./test/templates

test-remote: control-plane test-binary ## Run the teardown, sharing and sleep suites against another cluster
	BERTH_BINARY='$(TEST_BINARY)' go test $(TEST_FLAGS) $(REMOTE_SUITES) -remote

test-clusters: control-plane test-binary ## Test other clusters: logins, trust and outages
	BERTH_BINARY='$(TEST_BINARY)' go test $(TEST_FLAGS) ./test/clusters/...

test-faults: control-plane test-binary ## Test crashes, a faulty API server and withdrawn rights
	BERTH_BINARY='$(TEST_BINARY)' go test $(TEST_FLAGS) ./test/faults/...

test-upgrade: control-plane test-binary ## Test the upgrade from each release (needs the git history)
	BERTH_BINARY='$(TEST_BINARY)' go test $(TEST_FLAGS) ./test/upgrade/...

test-packaging: control-plane ## Test the chart, the alerts and the release build
	go test $(TEST_FLAGS) ./test/packaging/...

test-oldest-kubernetes: test-binary ## Test the install and a preview's life on Kubernetes 1.31 (needs micromamba)
	BERTH_CONTROL_PLANE=$$(hack/tool oldest-control-plane) && export BERTH_CONTROL_PLANE && \
	go test $(TEST_FLAGS) ./test/install && \
	BERTH_BINARY='$(TEST_BINARY)' go test $(TEST_FLAGS) ./test/teardown -run $(call tests_in,test/teardown/life_test.go test/teardown/marks_test.go)

test-pods: ## Test with Pods that really run, on a kubelet and containerd (needs Linux and root)
	@[ "$$(uname -s) $$(id -u)" = 'Linux 0' ] || { echo 'make test-pods needs Linux and root, to run a kubelet in namespaces of its own' >&2; exit 1; }
	@for tool in kubelet container-runtime nft traefik prometheus chromium gateway-crds argocd-$(lastword $(ARGOCD)); do hack/tool $$tool >/dev/null || exit; done
	go -C e2e test $(TEST_FLAGS) -vet=off ./pods -argocd=$(lastword $(ARGOCD)) $(E2E_FLAGS)

# make lint vets this module, which go test would spend minutes repeating.
e2e: control-plane argocd test-binary ## Test the built binary beside real Argo CD 2.14 and 3.2 (ARGOCD=3.2 picks one, SHORT=1 repeats less)
	go -C e2e test $(TEST_FLAGS) -vet=off $$(go -C e2e list ./... | grep -Ev '/e2e(/pods)?$$')
	@for version in $(ARGOCD); do \
		echo "Argo CD $$version"; \
		skip=; [ '$(SHORT)' != 1 ] || [ $$version = $(lastword $(ARGOCD)) ] || skip=$(call tests_in,$(ANY_ARGOCD)); \
		BERTH_BINARY='$(TEST_BINARY)' go -C e2e test $(TEST_FLAGS) -vet=off -skip="$$skip" . -argocd=$$version $(E2E_FLAGS) || exit; \
	done

test-matrix: ## Run what .ci/run leaves to the night: every test with the race detector, and every e2e test on each Argo CD
	$(MAKE) --no-print-directory test test-remote RACE=1
	$(MAKE) --no-print-directory e2e

demo: ## Walk through a preview's life on a throwaway control plane
	go build -o bin/demo ./hack/demo
	@exec bin/demo

sandbox: ## Run Berth on a throwaway control plane until Ctrl-C
	go build -o bin/demo ./hack/demo
	@exec bin/demo -sandbox

bench: build ## Measure speed and memory (PEER=binary to compare, BENCH_FLAGS=...)
	go build -o bin/bench ./hack/bench
	@BERTH_BINARY=$(CURDIR)/bin/berth exec bin/bench -peer '$(PEER)' $(BENCH_FLAGS)

linux-binaries:
	CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build $(IMAGE_BUILD_FLAGS) -o bin/linux-amd64/berth ./cmd/berth
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build $(IMAGE_BUILD_FLAGS) -o bin/linux-arm64/berth ./cmd/berth

push: ## Build the image IMG for amd64 and arm64 with Go alone, and push it
	$(need_image)
	hack/push '$(IMG)' '$(VERSION)'

deploy: ## Push IMG, and install it by digest in kubectl's current cluster (COMPONENTS=... adds some of config/components)
	$(need_image)
	@# A wrong component fails here, ahead of the build.
	@hack/manifests '$(IMG)' $(COMPONENTS) >/dev/null
	@image=$$(hack/push '$(IMG)' '$(VERSION)') && manifests=$$(hack/manifests "$$image" $(COMPONENTS)) && \
	printf '%s\n' "$$manifests" | "$$(command -v kubectl || hack/tool kubectl)" apply -f -

image: ## Build the image IMG from the Dockerfile, with a container engine (IMAGE_FLAGS go to that)
	$(need_image)$(need_container_tool)
	$(CONTAINER_TOOL) build --build-arg VERSION='$(VERSION)' $(IMAGE_FLAGS) --tag '$(IMG)' .
