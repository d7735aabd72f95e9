# For the files that racehunt adds to the standard library, linted in a hooked copy of it.
version: "2"
run:
  tests: false
  build-tags: [race]
  relative-path-mode: wd
linters:
  default: standard
  enable: [misspell, nolintlint, unconvert]
  disable: [unused] # it cannot see that the linker calls runtime.main
  exclusions:
    presets: [std-error-handling]
    rules:
      - path-except: (^|/)racehunt[^/]*\.go$ # the rest is Go's
        text: .*
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
