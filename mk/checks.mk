.PHONY: lint lint-std test-go127 test-hooks test-corpus-replays

LINT_VERSION = v2.15.0
LINT = $(CURDIR)/bin/golangci-lint-$(LINT_VERSION)/golangci-lint
# Every module but those in testdata, which hold planted bugs.
MODULES = $(dir $(shell find . -name go.mod -not -path '*/testdata/*' -not -path './bin/*' -not -path '*/node_modules/*'))
TAGS = $(shell grep -rhE '^//go:build [a-z]+$$' --include='*_test.go' --exclude-dir=testdata --exclude-dir=bin . | \
	cut -d' ' -f2 | grep -vxE 'racehunt|unix|linux|darwin|windows' | sort -u | paste -sd, -)

$(LINT):
	GOBIN=$(dir $(LINT)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

lint: $(LINT) lint-std ## Run go vet and golangci-lint on all code
	set -e; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && go vet -tags '$(TAGS)' ./... && $(LINT) run --config $(CURDIR)/.golangci.yml --build-tags '$(TAGS)' ./...); \
	done
	go vet -tags racehunt ./harness ./internal/worker/scenario
	$(LINT) run --build-tags racehunt ./harness ./internal/worker/scenario
	test -z "$$(gofmt -l internal/overlay/_std | tee -a /dev/stderr)"

lint-std: $(LINT) ## Lint the files that are added to the standard library
	set -e; root=$$(mktemp -d); trap 'rm -rf "$$root"' EXIT; \
	packages=$$(go run ./internal/overlay/hookedroot "$$root/go"); cd "$$root/go/src"; \
	GOROOT="$$root/go" PATH="$$root/go/bin:$$PATH" GOTOOLCHAIN=local GOFLAGS=-trimpath CGO_ENABLED=0 \
		$(LINT) run --config $(CURDIR)/internal/overlay/golangci.yml $$packages

test-go127: ## Run the tests on Go 1.27
	GOTOOLCHAIN=go1.27.3 $(MAKE) test

test-hooks: ## Leave out each hook in turn, and see its planted test go wrong
	CORPUS_HOOKS=1 go test -count 1 -timeout 2h -v -run EveryHookIsNeeded ./internal/corpus

test-corpus-replays: ## Replay every finding in the corpus in 100 new processes
	CORPUS_REPLAYS=100 go test -count 1 -timeout 1h -run 'TestCorpus/(pairs|planted|boot)' ./internal/corpus

.PHONY: test-mcp-example
test-mcp-example: build ## Find the vanishing tool in mcp-go v0.49.0, and nothing in v1.6.0
	set -e; out=$$(mktemp -d); trap 'rm -rf "$$out"' EXIT; cd examples/mcp; \
	status=0; ../../bin/racehunt test -runs 200 -out "$$out" . || status=$$?; test $$status = 1; \
	GOFLAGS=-modfile=fixed.mod ../../bin/racehunt test .

.PHONY: test-verdicts test-cases
test-verdicts: ## Hold racehunt against go test -race on 500 generated packages, end 200 runs early, and run the slow verdicts
	CORPUS_SLOW=1 go test -count 1 -timeout 2h -v -run 'TestAgainstGoTest|TestVerdicts|AsUsersRunIt|AnyMoment' ./internal/corpus -generated 500 -cutoffs 200

test-cases: ## Run the packages on which a verdict is easily wrong, some with 12 seeds
	go test -tags cases -count 1 -timeout 1h -run TestCases ./cmd/racehunt
