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
        # Each layer lists the packages of this module that it may import.
        api:
          list-mode: lax
          files: ["**/api/v1alpha1/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth, desc: "a layer imports only from those below it; see docs/architecture.md"}]
          allow:
            - github.com/berth-dev/berth/api
        values:
          list-mode: lax
          files: ["**/internal/parse/*.go", "**/internal/record/*.go", "**/internal/argocd/*.go", "**/internal/manifest/*.go", "**/internal/rule/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth, desc: "a layer imports only from those below it; see docs/architecture.md"}]
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
        seed:
          list-mode: lax
          files: ["**/internal/plan/seed/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth, desc: "a layer imports only from those below it; see docs/architecture.md"}]
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
            - github.com/berth-dev/berth/internal/rule
        decisions-and-services:
          list-mode: lax
          files: ["**/internal/plan/*.go", "**/internal/settings/*.go", "**/internal/kube/*.go", "**/internal/login/*.go", "**/internal/events/*.go", "**/internal/metrics/*.go", "**/internal/results/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth, desc: "a layer imports only from those below it; see docs/architecture.md"}]
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
            - github.com/berth-dev/berth/internal/record
            - github.com/berth-dev/berth/internal/rule
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/login
        workloads:
          list-mode: lax
          files: ["**/internal/workloads/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth, desc: "a layer imports only from those below it; see docs/architecture.md"}]
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/record
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/kube
        feed:
          list-mode: lax
          files: ["**/internal/view/feed/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth, desc: "a layer imports only from those below it; see docs/architecture.md"}]
          allow:
            - github.com/berth-dev/berth/internal/kube
        hub-and-destination:
          list-mode: lax
          files: ["**/internal/view/hub/*.go", "**/internal/view/destination/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth, desc: "a layer imports only from those below it; see docs/architecture.md"}]
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
            - github.com/berth-dev/berth/internal/record
            - github.com/berth-dev/berth/internal/rule
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/settings
            - github.com/berth-dev/berth/internal/kube
            - github.com/berth-dev/berth/internal/view/feed
        view:
          list-mode: lax
          files: ["**/internal/view/*.go", "**/internal/view/fleet/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth, desc: "a layer imports only from those below it; see docs/architecture.md"}]
          allow:
            - github.com/berth-dev/berth/api
            - github.com/berth-dev/berth/internal/parse
            - github.com/berth-dev/berth/internal/argocd
            - github.com/berth-dev/berth/internal/manifest
            - github.com/berth-dev/berth/internal/record
            - github.com/berth-dev/berth/internal/rule
            - github.com/berth-dev/berth/internal/plan
            - github.com/berth-dev/berth/internal/settings
            - github.com/berth-dev/berth/internal/kube
            - github.com/berth-dev/berth/internal/login
            - github.com/berth-dev/berth/internal/workloads
            - github.com/berth-dev/berth/internal/view
        controllers:
          list-mode: lax
          files: ["**/controllers/**", "!$test"]
          deny:
            - {pkg: github.com/berth-dev/berth/internal/cli, desc: the controller and the commands share only what lies below both}
            - {pkg: github.com/berth-dev/berth/test, desc: the product imports no test code}
        commands:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/berth-dev/berth/controllers, desc: the controller and the commands share only what lies below both}
            - {pkg: github.com/berth-dev/berth/test, desc: the product imports no test code}
        printer:
          list-mode: lax
          files: ["**/internal/cli/printer/*.go", "!$test"]
          deny: [{pkg: github.com/berth-dev/berth/internal/cli, desc: the printer knows no command}]
        pure-decisions:
          list-mode: lax
          files:
            - "**/internal/plan/**"
            - "**/internal/rule/**"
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
        path-except: internal/(plan|rule)/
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
