version: "2"

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        engine:
          files: ["**/engine/**", "!$test", "!**/simd/gen/**", "!**/simdtest/**"]
          list-mode: strict
          allow: [$gostd, github.com/embaudit/embaudit/engine, gonum.org/v1/gonum, golang.org/x/sys/cpu, golang.org/x/sync]
          deny:
            - {pkg: net, desc: the engine does no I/O}
            - {pkg: io/fs, desc: the engine does no I/O}
        storage:
          files: ["**/storage/**", "**/internal/s3/**"]
          deny:
            - {pkg: github.com/embaudit/embaudit/engine, desc: storage and engine do not know each other}
            - {pkg: github.com/embaudit/embaudit/pipeline, desc: imports point from pipeline to storage}
            - {pkg: github.com/embaudit/embaudit/cmd, desc: nothing imports the commands}
        pipeline:
          files: ["**/pipeline/**"]
          deny:
            - {pkg: github.com/embaudit/embaudit/cmd, desc: nothing imports the commands}
            - {pkg: github.com/spf13/cobra, desc: the command line belongs to cmd}
        asynq:
          files: ["!**/executor/cluster/queue/**"]
          deny:
            - {pkg: github.com/hibiken/asynq, desc: only the queue package knows asynq}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    modernize:
      disable: [stringsbuilder] # += reads better for a few short strings
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Closing what was only read, or is being thrown away, cannot lose anything.
      - {linters: [errcheck], source: 'defer .*\.Close\(\)'}
      # avo is made to be dot-imported, so that a generator reads like assembly.
      - {linters: [revive], text: dot-imports, source: mmcloughlin/avo}
      # The table's tests share helpers that import it, so they must lie outside it.
      - {linters: [revive], text: dot-imports, path: storage/table/.*_test\.go}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/embaudit/embaudit]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
