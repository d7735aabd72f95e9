.PHONY: bench bench-detect

BENCH = .

bench: ## Time the main job, the search, explanations and the reading of logs; BENCH=REGEXP picks some (Linux; needs jq)
	go -C bench test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h -v ./speed
	go test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h ./internal/finding ./internal/testlog ./cmd/racehunt/internal/check
	go test -run '^$$' -bench '$(BENCH)' -benchtime 500x ./internal/overlay

bench-detect: ## Write bench/detection.md and strategies.md: how soon racehunt, go test and each strategy find known bugs
	go -C bench run ./detect -o detection.md -seeds 5 -cell-time 6s -columns auto,gotest
	go -C bench run ./detect -o strategies.md -seeds 5 -cell-time 6s -suites deep -columns auto,random,pct,pos,surw
