.PHONY: fuzz-wire bench-speed test-promises

bench-speed: ## Time the main job and a small test against their baselines (Linux; on a quiet machine)
	go -C bench test -run '^$$' -bench . -benchtime 1x -timeout 2h -v ./speed

test-promises: ## Check one seed in 100 processes, and both ways to install (Linux)
	go -C bench test -count 1 -timeout 1h -v ./speed

fuzz-wire: ## Fuzz the reader of workers' messages for a minute
	go test ./internal/worker/wire -run '^$$' -fuzz FuzzDecode -fuzztime 1m -fuzzminimizetime 1x
