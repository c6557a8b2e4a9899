version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
    - zerologlint
  settings:
    depguard:
      rules:
        schema:
          files: ["**/schema/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        producer:
          files: ["**/producer/*.go", "!**/integration/**", "!$test"]
          deny:
            - pkg: github.com/secretbus/secretbus/consumer
              desc: producer and consumers meet only on the bus
        consumers:
          files: ["**/consumer/**", "!**/integration/**", "!$test"]
          deny:
            - pkg: github.com/secretbus/secretbus/producer
              desc: producer and consumers meet only on the bus
        consumer-runtime:
          files: ["**/consumer/*.go", "!**/integration/**", "!$test"]
          deny:
            - pkg: k8s.io
              desc: a subscriber must not need Kubernetes
            - pkg: sigs.k8s.io/controller-runtime
              desc: a subscriber must not need Kubernetes
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unexported-return
        - name: var-naming
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and printing

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
