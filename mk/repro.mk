.PHONY: test-edits bench-logs fuzz-logs

test-edits: ## Replay the corpus's findings after each of eleven edits, and after the fix
	go test -tags replays -count 1 -timeout 1h -v -run '^TestEditsAndFixes' ./internal/finding

bench-logs: ## Time the reading of 200 MB logs, and check that memory stays flat
	go test ./internal/testlog -run '^$$' -bench LargeLog -benchtime 1x

fuzz-logs: ## Fuzz the reader of go test's logs for a minute
	go test ./internal/testlog -run '^$$' -fuzz FuzzRead -fuzztime 1m -fuzzminimizetime 1x
