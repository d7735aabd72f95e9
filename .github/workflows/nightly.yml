# The checks that take too long for each change.
name: nightly

on:
  schedule:
    - cron: "43 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  long:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        targets:
          - test-cases test-verdicts
          - test-go127 test-cross
          - test-hooks
          - test-corpus-replays test-replays test-edits test-proofs
          - test-kills test-view test-soak test-signals test-promises
          - test-deep test-dpor test-methods catalogue
          - test-sdks test-agent-example test-mcp-example test-gotestsum test-sqlite
          - fuzz-check fuzz-goflags fuzz-logs fuzz-replay fuzz-wire
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - run: GOTOOLCHAIN=auto make --keep-going ${{ matrix.targets }}

  other-machines:
    runs-on: ${{ matrix.machine }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        machine: [ubuntu-24.04-arm, macos-latest]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - run: go run ./cmd/racehunt -scenario subagent -iters 1M
      - run: make test
