version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        leaves:
          files: ["**/formats/**", "**/formula/**", "!$test"]
          deny:
            - { pkg: github.com/driftline/driftline/internal, desc: formats and formula are leaves }
            - { pkg: github.com/driftline/driftline/runner, desc: formats and formula are leaves }
            - { pkg: github.com/driftline/driftline/stages, desc: formats and formula are leaves }
        runner:
          files: ["**/runner/**", "!$test"]
          deny:
            - { pkg: github.com/driftline/driftline/internal, desc: the runner knows no mathematics }
            - { pkg: github.com/driftline/driftline/stages, desc: the runner knows no stage type }
        stages:
          files: ["**/stages/**", "!$test"]
          allow: [github.com/driftline/driftline/runner/stage]
          list-mode: lax
          deny:
            - { pkg: github.com/driftline/driftline/runner, desc: a stage sees only runner/stage }
        internal:
          files: ["**/internal/**", "!**/runner/**", "!**/stages/**", "!$test"]
          deny:
            - { pkg: github.com/driftline/driftline/runner, desc: mathematics knows no runner }
            - { pkg: github.com/driftline/driftline/stages, desc: mathematics knows no stage }
            - { pkg: github.com/hashicorp/hcl, desc: mathematics knows no HCL }
        cmd:
          files: ["**/cmd/**", "!$test"]
          deny:
            - { pkg: github.com/driftline/driftline/internal, desc: the command goes through runner and stages }

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
