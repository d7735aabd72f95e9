# Copy this to .github/workflows/. It fails a pull request on a finding that is not
# in racehunt.baseline: run "racehunt test -update-baseline ./..." and commit that file.
# It builds racehunt from a copy of its repository named "racehunt" beside yours.
name: racehunt-pull-request

on: pull_request

permissions:
  contents: read

jobs:
  hunt:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/checkout@v6
        with: { repository: "${{ github.repository_owner }}/racehunt", path: .racehunt }
      - uses: actions/setup-go@v6 # its cache keeps the worker's standard library
        with: { go-version: "1.26", cache-dependency-path: "**/go.sum" }
      - run: GOWORK=off go -C .racehunt install ./cmd/racehunt
      # setup-go sets GOTOOLCHAIN=local, and your go.mod may ask for a later Go.
      - run: GOTOOLCHAIN=auto racehunt test -out results/racehunt ./...
      - if: failure()
        uses: actions/upload-artifact@v7
        with: { name: racehunt, path: results/racehunt, overwrite: true }
