version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        size:
          files: ["!$test"]
          deny:
            - {pkg: text/template, desc: &keepsEveryMethod "it has the linker keep every method, which makes the binary a quarter larger"}
            - {pkg: html/template, desc: *keepsEveryMethod}
        # Each layer lists the packages of this module that it may import.
        api:
          list-mode: lax
          files: ["**/api/v1alpha1/*.go", "!$test"]
          deny: &anyOther [{pkg: github.com/berth-dev/berth, desc: "a layer imports only from those below it; see design/architecture.md"}]
          allow:
            - github.com/berth-dev/berth/api
        values:
          list-mode: lax
          files: ["**/internal/parse/*.go", "**/internal/record/*.go", "**/internal/argocd/*.go", "**/internal/manifest/*.go", "**/internal/rule/*.go", "!$test"]
          deny: *anyOther
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
        seed-sleep-and-what-planners-share:
          list-mode: lax
          files: ["**/internal/plan/*.go", "**/internal/claimant/*.go", "**/internal/seed/*.go", "**/internal/sleep/*.go", "!$test"]
          deny: *anyOther
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
            - github.com/berth-dev/berth/internal/record
            - github.com/berth-dev/berth/internal/rule
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/claimant
        planners-that-ask-seed:
          list-mode: lax
          files: ["**/internal/lifecycle/*.go", "**/internal/pullretry/*.go", "!$test"]
          deny: *anyOther
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
            - github.com/berth-dev/berth/internal/record
            - github.com/berth-dev/berth/internal/rule
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/claimant
            - github.com/berth-dev/berth/internal/seed
        conditions:
          list-mode: lax
          files: ["**/internal/conditions/*.go", "!$test"]
          deny: *anyOther
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/sleep
        forecast:
          list-mode: lax
          files: ["**/internal/forecast/*.go", "!$test"]
          deny: *anyOther
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
            - github.com/berth-dev/berth/internal/record
            - github.com/berth-dev/berth/internal/rule
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/claimant
            - github.com/berth-dev/berth/internal/lifecycle
            - github.com/berth-dev/berth/internal/seed
            - github.com/berth-dev/berth/internal/sleep
            - github.com/berth-dev/berth/internal/pullretry
        services:
          list-mode: lax
          files: ["**/internal/cache/*.go", "**/internal/kube/*.go", "**/internal/login/*.go", "**/internal/settings/*.go", "**/internal/events/*.go", "**/internal/metrics/*.go", "**/internal/results/*.go", "**/internal/sleep/workloads/*.go", "**/internal/activity/*.go", "**/internal/waker/*.go", "!$test"]
          deny: *anyOther
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
            - github.com/berth-dev/berth/internal/record
            - github.com/berth-dev/berth/internal/rule
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/claimant
            - github.com/berth-dev/berth/internal/lifecycle
            - github.com/berth-dev/berth/internal/seed
            - github.com/berth-dev/berth/internal/sleep
            - github.com/berth-dev/berth/internal/pullretry
            - github.com/berth-dev/berth/internal/cache
            - github.com/berth-dev/berth/internal/kube
            - github.com/berth-dev/berth/internal/login
        hub-and-cluster:
          list-mode: lax
          files: ["**/internal/hub/*.go", "**/internal/cluster/*.go", "!$test"]
          deny: *anyOther
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
            - github.com/berth-dev/berth/internal/record
            - github.com/berth-dev/berth/internal/rule
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/claimant
            - github.com/berth-dev/berth/internal/lifecycle
            - github.com/berth-dev/berth/internal/seed
            - github.com/berth-dev/berth/internal/sleep
            - github.com/berth-dev/berth/internal/pullretry
            - github.com/berth-dev/berth/internal/cache
            - github.com/berth-dev/berth/internal/kube
            - github.com/berth-dev/berth/internal/settings
        all-of-the-product:
          list-mode: lax
          files: ["**/cmd/**", "**/controllers/**", "**/internal/**", "!$test"]
          deny:
            - {pkg: github.com/berth-dev/berth/test, desc: the product imports no test code}
        below-the-controllers:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/cli/run/**", "!$test"]
          deny:
            - {pkg: github.com/berth-dev/berth/controllers, desc: only berth run starts the controllers}
        below-the-commands:
          list-mode: lax
          files: ["**/controllers/**", "**/internal/view/**", "**/internal/fleet/**", "!$test"]
          deny:
            - {pkg: github.com/berth-dev/berth/internal/cli, desc: the controllers and the commands share only what lies below both}
        jobs:
          list-mode: lax
          files: ["**/controllers/*/**", "!$test"]
          deny:
            - {pkg: github.com/berth-dev/berth/controllers/lifecycle, desc: the jobs talk only through what is stored}
            - {pkg: github.com/berth-dev/berth/controllers/seeding, desc: the jobs talk only through what is stored}
            - {pkg: github.com/berth-dev/berth/controllers/sleep, desc: the jobs talk only through what is stored}
            - {pkg: github.com/berth-dev/berth/controllers/conditions, desc: the jobs talk only through what is stored}
            - {pkg: github.com/berth-dev/berth/controllers/pullretry, desc: the jobs talk only through what is stored}
        printer:
          list-mode: lax
          files: ["**/internal/cli/printer/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth/internal/cli, desc: the printer knows no command}]
        pure-decisions:
          list-mode: lax
          files:
            - "**/internal/plan/*.go"
            - "**/internal/claimant/*.go"
            - "**/internal/lifecycle/*.go"
            - "**/internal/seed/*.go"
            - "**/internal/sleep/*.go"
            - "**/internal/pullretry/*.go"
            - "**/internal/conditions/*.go"
            - "**/internal/forecast/*.go"
            - "**/internal/rule/*.go"
            - "!$test"
          allow:
            - net/url # only parses
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions take values and not clients}
            - {pkg: k8s.io/client-go, desc: decisions take values and not clients}
            - {pkg: context, desc: decisions never wait}
            - {pkg: net, desc: decisions do no I/O}
            - {pkg: os, desc: decisions do no I/O}
            - {pkg: log, desc: return a reason instead of logging}
            - {pkg: github.com/go-logr, desc: return a reason instead of logging}
            - {pkg: go.uber.org/zap, desc: return a reason instead of logging}
            - {pkg: k8s.io/klog, desc: return a reason instead of logging}
            - {pkg: k8s.io/utils/clock, desc: take the time as an argument}
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: take the time as an argument
        - pattern: ^v1\.(Now|NowMicro)$
          msg: take the time as an argument
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      # Clean-up functions run after the test's context has ended.
      context-background: false
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path-except: internal/(plan|claimant|lifecycle|seed|sleep|pullretry|conditions|forecast|rule)/[^/]+\.go
      - linters: [forbidigo]
        path: _test\.go$
      # Gomega's matchers are made to be read without a qualifier.
      - linters: [revive]
        path: _test\.go$
        text: ^dot-imports

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/berth-dev/berth

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
