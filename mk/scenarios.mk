.PHONY: catalogue
catalogue: ## Hold every scenario to its expectation: 20 seeds if it should fail, 1M iterations if not
	go test -tags catalogue -count 1 -timeout 2h -v -run '^TestCatalogue$$' ./scenarios
