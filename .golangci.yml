version: "2"

run:
  relative-path-mode: cfg
  build-tags: [packages]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        roles:
          files: ["${base-path}/boss/**", "${base-path}/front/**", "${base-path}/worker/**", "!$test"]
          deny:
            - {pkg: workaholic/cli, desc: "imports point from cli to the roles"}
            - {pkg: workaholic/boss$, desc: "the roles do not import each other"}
            - {pkg: workaholic/front$, desc: "the roles do not import each other"}
            - {pkg: workaholic/worker$, desc: "the roles do not import each other"}
        internal:
          files: ["${base-path}/internal/**"]
          deny:
            - {pkg: workaholic/cli, desc: "only main imports cli"}
            - {pkg: workaholic/boss, desc: "only cli imports a role"}
            - {pkg: workaholic/front, desc: "only cli imports a role"}
            - {pkg: workaholic/worker, desc: "only cli imports a role"}
        redigo:
          files:
            - $all
            - "!$test"
            - "!${base-path}/internal/queue/**"
            - "!${base-path}/internal/redisconn/**"
            - "!${base-path}/integration/**"
          deny:
            - {pkg: github.com/gomodule/redigo, desc: "only redisconn and queue import redigo"}
        redisconn:
          files: ["${base-path}/internal/redisconn/**"]
          deny:
            - {pkg: workaholic/internal/queue, desc: "redisconn is the transport below queue"}
            - {pkg: workaholic/internal/ticket, desc: "redisconn is independent of tickets"}
        # api imports the other three, so the rule covers its indirect imports too.
        plain-types:
          files:
            - ${base-path}/internal/api/**
            - ${base-path}/internal/protocol/**
            - ${base-path}/internal/ticket/**
            - ${base-path}/internal/worklist/**
          deny:
            - {pkg: workaholic/internal/execfile, desc: "data types do not depend on process execution"}
            - {pkg: workaholic/internal/container, desc: "data types do not depend on process execution"}
        execfile:
          files: ["${base-path}/internal/execfile/**"]
          deny:
            - {pkg: workaholic/internal/queue, desc: "execfile is independent of Redis"}
            - {pkg: workaholic/internal/ticket, desc: "execfile is independent of tickets"}
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: file-length-limit
          arguments: [{max: 350}]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    staticcheck:
      # Error messages may start with a name such as Redis (ST1005).
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1020, -ST1021, -ST1022, -QF1008]
    testifylint:
      disable: [float-compare, require-error]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
