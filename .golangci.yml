version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, nilerr, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions:
        # Progress and messages: a closed terminal must not stop a run.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocritic:
      # Appending to a slice that is not used again needs no copy first.
      disabled-checks: [appendAssign]
  exclusions:
    rules:
      # These release what was only read, or a lock or scratch folder. Files that are written go through fileio.
      - linters: [errcheck]
        source: '^\s*defer (\w+(\.Body)?\.Close|os\.RemoveAll)\('
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
