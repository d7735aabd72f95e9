# make help lists the targets; those for long checks are in mk/.
.DEFAULT_GOAL := build
.PHONY: build test help

build: ## Build bin/racehunt
	go build -o bin/racehunt ./cmd/racehunt

test: ## Run the tests
	go test -timeout 20m ./...

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed 's/:.*## /\t/' | sort | expand -t 16

include $(wildcard mk/*.mk)
