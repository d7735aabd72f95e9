# For the files that racehunt adds to the standard library, linted in a hooked copy of it.
version: "2"
run:
  tests: false
  build-tags: [race]
  relative-path-mode: wd
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path-except: (^|/)racehunt[^/]*\.go$ # the rest is Go's
        text: .*
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
