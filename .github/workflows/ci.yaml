name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    # hack/tool takes Chromium and the container runtime from Debian's packages, and a kubelet needs namespaces of its own.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init
    timeout-minutes: 150
    steps:
      - run: apt-get update && apt-get install --yes bzip2 && git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The upgrade test builds each release.
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/berth
          key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('hack/tool', 'go.mod', 'e2e/go.*', 'e2e/argocd*/*') }}
      - name: Install micromamba, with which hack/tool gets Kubernetes and Redis
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - name: Run the full matrix of versions and clusters
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: make test-matrix
