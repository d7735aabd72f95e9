# The checks that take too long for each change. A test in deploy/ holds them to the Makefile.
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
          - test-verdicts
          - test-search catalogue
          - test-hooks
          - test-replays test-proofs
          - test-outside test-soak
          - test-agenttest test-examples
          - test-page FIREFOX=1
          - test-go127 test-cross dist
          - test-deploy
          - fuzz
          - bench bench-detect
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - if: matrix.targets == 'test-deploy'
        uses: mamba-org/setup-micromamba@v2
      - run: GOTOOLCHAIN=auto make --keep-going ${{ matrix.targets }}

  emulated-arm64:
    runs-on: ubuntu-latest
    container: golang:1.26-bookworm # for Debian's kernel
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - run: |
          git config --global --add safe.directory "$PWD"
          apt-get update
          apt-get install -y --no-install-recommends \
            qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio debian-installer-12-netboot-arm64
          make test-arm64

  # These jobs have never run, on GitHub or on such machines, so a failure may be old.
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
