# Checks with other versions of Go, other machines and other tools.
.PHONY: test-go127 test-cross test-arm64 test-deploy

test-go127: ## Run the tests on Go 1.27
	GOTOOLCHAIN=go1.27.3 $(MAKE) test

test-cross: ## Compile the command and the hooked standard library for linux/arm64, darwin/arm64 and windows/amd64
	go test -tags cross -count 1 -timeout 1h -v ./deploy

# apt-get install qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio debian-installer-12-netboot-arm64
test-arm64: ## Check in qemu that linux/arm64 gives amd64's digest, and replays its files (Debian 12; see mk/elsewhere.mk)
	go test -tags qemu -count 1 -timeout 1h -v -run Arm64 ./deploy

DEPLOY_TOOLS = $(CURDIR)/bin/deploy-tools

$(DEPLOY_TOOLS):
	micromamba create --yes --root-prefix "$@-cache" --prefix "$@" --override-channels --channel conda-forge \
		actionlint shellcheck etcd kubernetes-server kubernetes-client

test-deploy: | $(DEPLOY_TOOLS) ## Check the workflows, manifests and Dockerfile, and have gotestsum read -events (needs micromamba)
	PATH="$(DEPLOY_TOOLS)/bin:$$PATH" go test -tags deploy -count 1 -timeout 30m -v ./deploy
	GOBIN="$(CURDIR)/bin" go install gotest.tools/gotestsum@v1.13.0
	PATH="$(CURDIR)/bin:$$PATH" go test ./cmd/racehunt -count 1 -v -run Script/events
