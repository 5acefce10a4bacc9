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
        pure-decisions:
          list-mode: lax
          files:
            - "**/internal/plan/**"
            - "**/internal/rule/**"
            - "!$test"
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
