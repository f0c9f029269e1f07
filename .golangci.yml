version: "2"

run:
  build-tags: [vm, torch, software, engines, parallel, recording]

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - exhaustive
    - forcetypeassert
    - funlen
    - gocognit
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    funlen:
      lines: 70
      statements: 50
    gocognit:
      min-complexity: 30
    lll:
      line-length: 125
      tab-width: 2
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true # some apply on one system only
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: _test\.go
        linters: [forcetypeassert] # a panic fails the test
      - path: _test\.go
        linters: [funlen] # tables are long
        text: is too long

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [hecate]
