name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/berth
          key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('hack/tool', 'hack/controlplane/go.mod', 'go.mod') }}
      - name: Install Redis, which hack/tool gets only from conda-forge
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends redis-server
      - run: .ci/run
