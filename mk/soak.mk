.PHONY: soak test-soak test-signals test-gotestsum deploy-tools test-deploy fuzz-goflags

# make soak TIME=8h DIR=../app PACKAGES=./... FLAGS='-out /data/soak -resume'
TIME = 1h
DIR = .
PACKAGES =
FLAGS =

soak: build ## Hunt in every scenario, and in the PACKAGES of DIR, for TIME (default 1h)
	cd "$(DIR)" && exec "$(CURDIR)/bin/racehunt" -scenario all -time $(TIME) $(FLAGS) $(PACKAGES)

test-soak: ## Compare one run with 4 merged shards, and with one that is killed 20 times
	go test ./cmd/racehunt -count 1 -timeout 1h -v -run PartsEqual -soak.full

test-signals: ## Stop a run with 50 signals at random moments, and resume it
	go test ./cmd/racehunt -count 1 -timeout 1h -v -run RandomSignals -soak.full

test-gotestsum: ## Install gotestsum into bin/, and have it read racehunt test -events
	GOBIN="$(CURDIR)/bin" go install gotest.tools/gotestsum@v1.13.0
	PATH="$(CURDIR)/bin:$$PATH" go test ./cmd/racehunt -count 1 -v -run Script/events

DEPLOY_TOOLS = $(CURDIR)/bin/deploy-tools

deploy-tools: ## Install what test-deploy needs into bin/deploy-tools, from conda-forge (needs micromamba)
	micromamba create --yes --root-prefix "$(DEPLOY_TOOLS)-cache" --prefix "$(DEPLOY_TOOLS)" --override-channels --channel conda-forge \
		actionlint shellcheck etcd kubernetes-server kubernetes-client

test-deploy: ## Check the workflows, manifests and Dockerfile, and run their commands (needs deploy-tools)
	PATH="$(DEPLOY_TOOLS)/bin:$$PATH" go test -tags deploy -count 1 -timeout 30m -v ./deploy

fuzz-goflags: ## Fuzz the reader of GOFLAGS for a minute
	go test ./internal/runner/build -run '^$$' -fuzz FuzzSplitGOFLAGS -fuzztime 1m
