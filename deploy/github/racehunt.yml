# Copy this to .github/workflows/racehunt.yml. It builds racehunt from a copy of
# its repository named "racehunt" beside yours; a private one needs a token.
name: racehunt

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  TIME: 1h
  SEED: ${{ github.run_id }}

jobs:
  # A shard that is run again on another day must keep the date of the others.
  date:
    runs-on: ubuntu-latest
    outputs:
      date: ${{ steps.today.outputs.date }}
    steps:
      - id: today
        run: echo "date=$(date -u +%F)" >> "$GITHUB_OUTPUT"

  shard:
    needs: date
    runs-on: ubuntu-latest
    timeout-minutes: 120 # above TIME
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3] # add numbers for more machines
    env:
      SHARD: ${{ strategy.job-index }}
      SHARDS: ${{ strategy.job-total }}
      DATE: ${{ needs.date.outputs.date }}
    steps:
      - uses: actions/checkout@v6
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
          key: racehunt-shard-${{ strategy.job-index }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: racehunt-shard-${{ strategy.job-index }}-
      - run: GOWORK=off go -C .racehunt install ./cmd/racehunt
      # setup-go sets GOTOOLCHAIN=local, and your go.mod may ask for a later Go.
      - run: GOTOOLCHAIN=auto racehunt test -time "$TIME" -seed "$SEED" -date "$DATE" -shard "$SHARD/$SHARDS" -out "shards/$SHARD" ./...
      - if: always() # a run with a finding has most to remember
        uses: actions/cache/save@v5
        with:
          path: |
            ~/go/pkg/mod
            ~/.cache/go-build
            ~/.cache/racehunt
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - if: always()
        uses: actions/upload-artifact@v7
        with: { name: "shard-${{ strategy.job-index }}", path: shards, overwrite: true }

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with: { repository: "${{ github.repository_owner }}/racehunt", path: .racehunt }
      - uses: actions/setup-go@v6
        with: { go-version: "1.26", cache: false }
      - uses: actions/download-artifact@v8
        with: { pattern: "shard-*", path: shards, merge-multiple: true }
      - run: GOWORK=off go -C .racehunt install ./cmd/racehunt
      - run: racehunt merge -out merged shards/*
      - if: always()
        uses: actions/upload-artifact@v7
        with: { name: racehunt, path: merged, overwrite: true }
