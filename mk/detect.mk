.PHONY: bench-detect test-deep test-dpor

bench-detect: ## Write bench/detection.md and strategies.md: how soon racehunt, go test and each strategy find known bugs
	go -C bench run ./detect -o detection.md -seeds 5 -cell-time 6s -columns auto,gotest
	go -C bench run ./detect -o strategies.md -seeds 5 -cell-time 6s -suites deep -columns auto,random,pct,pos,surw

test-deep: ## Check that the default search finds the deep bugs with nearly all of 20 seeds
	go -C bench test -timeout 30m ./detect

test-dpor: ## Compare exhaustive search with brute force on 5,000 new programs for each property
	go test -timeout 60m ./internal/search/dpor -rapid.checks 5000 -rapid.seed 0
