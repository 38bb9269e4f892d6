version: "2"

run:
  build-tags: [interop, ops, chaos, bench, franzgo, kubernetes]
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - zerologlint
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
