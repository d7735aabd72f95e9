.PHONY: test-methods

test-methods: ## Give the correct types of racehunt methods' tests 20,000 schedules each
	METHODS_RUNS=20000 go test -count=1 -timeout 30m -v ./internal/methods
