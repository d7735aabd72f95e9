# Copy this to .github/workflows/. It fails a pull request on what go test -race fails,
# and on a finding that the merge base does not have, unless that needs a stall.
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
        with: { fetch-depth: 0 } # for the merge base
      - uses: actions/checkout@v6
        with: { repository: "${{ github.repository_owner }}/racehunt", path: .racehunt }
      - uses: actions/setup-go@v6
        with: { go-version: "1.26", cache: false }
      - id: cache # the builds, and what racehunt remembers
        uses: actions/cache/restore@v5
        with:
          path: |
            ~/go/pkg/mod
            ~/.cache/go-build
            ~/.cache/racehunt
          key: racehunt-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: racehunt-
      - run: GOWORK=off go -C .racehunt install ./cmd/racehunt && rm -rf .racehunt # else it is part of the change
      # setup-go sets GOTOOLCHAIN=local, and your go.mod may ask for a later Go.
      - run: GOTOOLCHAIN=auto racehunt test -since "origin/$GITHUB_BASE_REF" -warn stall -out results/racehunt ./...
      - if: always() # a run with a finding has most to remember
        uses: actions/cache/save@v5
        with:
          path: |
            ~/go/pkg/mod
            ~/.cache/go-build
            ~/.cache/racehunt
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - if: failure()
        uses: actions/upload-artifact@v7
        with: { name: racehunt, path: results/racehunt, overwrite: true }
