# The nightly soak of racehunt's own scenarios. For your tests, copy
# deploy/github/racehunt.yml instead.
name: soak

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard runs
        default: 1h

permissions:
  contents: read

concurrency: soak

env:
  TIME: ${{ inputs.time || '1h' }}
  SEED: ${{ github.run_id }}

jobs:
  worker:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    outputs:
      go: ${{ steps.go.outputs.go-version }}
      date: ${{ steps.today.outputs.date }} # which a shard keeps if it is run again on another day
    steps:
      - id: today
        run: echo "date=$(date -u +%F)" >> "$GITHUB_OUTPUT"
      - uses: actions/checkout@v6
      - id: go
        uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/racehunt
          key: worker-${{ steps.go.outputs.go-version }}-${{ github.sha }}
      - name: Build racehunt and its worker, once for all shards
        run: |
          go install ./cmd/racehunt
          racehunt -scenario subagent -iters 1k -out "$RUNNER_TEMP/warm-up"

  shard:
    needs: worker
    runs-on: ubuntu-latest
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3] # add numbers for more machines
    env:
      SHARD: ${{ strategy.job-index }}
      SHARDS: ${{ strategy.job-total }}
      DATE: ${{ needs.worker.outputs.date }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: ${{ needs.worker.outputs.go }}
      - uses: actions/cache/restore@v5
        with:
          path: ~/.cache/racehunt
          key: worker-${{ needs.worker.outputs.go }}-${{ github.sha }}
      - run: go install ./cmd/racehunt
      - run: racehunt -scenario all -time "$TIME" -seed "$SEED" -date "$DATE" -shard "$SHARD/$SHARDS" -out "shards/$SHARD"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ strategy.job-index }}
          path: shards
          overwrite: true
          retention-days: 3

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - run: go install ./cmd/racehunt
      - run: racehunt merge -out merged shards/*
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: soak
          path: merged
          overwrite: true
          retention-days: 14
