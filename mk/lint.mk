.PHONY: lint

LINT_VERSION = v2.15.0
LINT = $(CURDIR)/bin/golangci-lint-$(LINT_VERSION)/golangci-lint
# Every module but those in testdata, which hold planted bugs.
MODULES = $(dir $(shell find . -name go.mod -not -path '*/testdata/*' -not -path './bin/*' -not -path '*/node_modules/*'))
TAGS = $(shell grep -rhE '^//go:build [a-z]+$$' --include='*_test.go' --exclude-dir=testdata --exclude-dir=bin . | \
	cut -d' ' -f2 | grep -vxE 'racehunt|unix|linux|darwin|windows' | sort -u | paste -sd, -)

$(LINT):
	GOBIN=$(dir $(LINT)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

lint: $(LINT) ## Run go vet and golangci-lint on all code, with the files that are added to the standard library
	set -e; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && go vet -tags '$(TAGS)' ./... && $(LINT) run --config $(CURDIR)/.golangci.yml --build-tags '$(TAGS)' ./...); \
	done
	go vet -tags racehunt ./harness ./internal/worker/scenario
	$(LINT) run --build-tags racehunt ./harness ./internal/worker/scenario
	test -z "$$(gofmt -l internal/overlay/_std | tee -a /dev/stderr)"
	set -e; root=$$(mktemp -d); trap 'rm -rf "$$root"' EXIT; \
	packages=$$(go run ./internal/overlay/hookedroot "$$root/go"); cd "$$root/go/src"; \
	GOROOT="$$root/go" PATH="$$root/go/bin:$$PATH" GOTOOLCHAIN=local GOFLAGS=-trimpath CGO_ENABLED=0 \
		$(LINT) run --config $(CURDIR)/internal/overlay/golangci.yml $$packages
