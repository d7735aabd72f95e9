.PHONY: test-sqlite

test-sqlite: ## Search transactions and a lost update, with two SQLite drivers (Linux)
	go test -tags sqlite -count 1 -timeout 1h -v -run '^TestSQLite$$' ./internal/overlay
