# Long checks of the engine. .github/workflows/nightly.yml runs them.
.PHONY: test-verdicts test-search test-hooks test-outside test-soak catalogue fuzz

test-verdicts: ## Check verdicts that are easily wrong, 500 generated packages, 200 runs that end early, and methods on correct types
	go test -tags cases -count 1 -timeout 1h -run TestCases ./cmd/racehunt
	CORPUS_SLOW=1 go test -count 1 -timeout 2h -v -run 'TestAgainstGoTest|TestVerdicts|AsUsersRunIt|AnyMoment' ./internal/corpus -generated 500 -cutoffs 200
	METHODS_RUNS=20000 go test -count 1 -timeout 30m -v ./internal/methods

test-search: ## Find the deep bugs with 20 seeds, and compare exhaustive search with brute force on 5,000 programs
	go -C bench test -count 1 -timeout 30m ./detect
	go test -count 1 -timeout 1h ./internal/search/dpor -rapid.checks 5000 -rapid.seed 0

test-hooks: ## Leave out each hook in turn, and see its planted test go wrong
	CORPUS_HOOKS=1 go test -count 1 -timeout 2h -v -run EveryHookIsNeeded ./internal/corpus

test-outside: ## Kill 200 hunts that change files, compare private views with real files, and search SQLite (Linux)
	go test ./cmd/racehunt -count 1 -timeout 1h -v -run KillsLeaveNoTrace -soak.full
	go test -tags sqlite ./internal/overlay -count 1 -timeout 2h -v -run '^Test(Guard|SQLite)$$' -guard.seeds 2000

test-soak: ## Compare one run with shards, with runs that are killed or signalled, and with 100 new processes (Linux)
	go test ./cmd/racehunt -count 1 -timeout 2h -v -run 'PartsEqual|RandomSignals' -soak.full
	go -C bench test -count 1 -timeout 1h -v ./speed

catalogue: ## Hold every scenario to its expectation: 20 seeds if it should fail, 1M iterations if not
	go test -tags catalogue -count 1 -timeout 2h -v -run '^TestCatalogue$$' ./scenarios

FUZZ_TIME = 1m

fuzz: ## Run each fuzzer for FUZZ_TIME (default 1m)
	set -e; for file in $$(grep -rl '^func Fuzz' --include='*_test.go' --exclude-dir=testdata --exclude-dir=bin .); do \
		for name in $$(grep -oE '^func Fuzz[[:alnum:]_]*' $$file | cut -d' ' -f2); do \
			go -C $$(dirname $$file) test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1x; \
		done; \
	done
