.PHONY: test-kills test-view bench-guard

test-kills: ## Kill a hunt 200 times while its tests change files, and compare those
	go test ./cmd/racehunt -count 1 -timeout 1h -v -run KillsLeaveNoTrace -soak.full

test-view: ## Compare 2,000 random series of calls in a private view and on real files
	go test ./internal/overlay -count 1 -timeout 1h -run 'TestGuard$$' -guard.seeds 2000

bench-guard: ## Measure what a private view costs
	go test ./internal/overlay -run '^$$' -bench Guard -benchtime 500x
