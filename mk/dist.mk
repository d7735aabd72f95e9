.PHONY: dist

VERSION = $(shell git describe --tags --always --dirty)
PLATFORMS = linux/amd64 linux/arm64 darwin/arm64 windows/amd64
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

dist: ## Build release archives and their checksums in dist/ (needs zip)
	@test -n "$(VERSION)" || { echo 'name the release: make dist VERSION=v1.0.0' >&2; exit 2; }
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=racehunt_$(VERSION)_$${os}_$$arch; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)" -o dist/$$name/ ./cmd/racehunt; \
		cp LICENSE $(wildcard README.md CHANGELOG.md) dist/$$name; \
		if [ $$os = windows ]; then (cd dist && zip -qr $$name.zip $$name); else tar -C dist -czf dist/$$name.tar.gz $$name; fi; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256) racehunt_* > SHA256SUMS
