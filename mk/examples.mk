.PHONY: test-examples

test-examples: build ## Check examples/: the providers' SDKs, and the bugs of an agent and of mcp-go (needs Node.js)
	cd examples/sdks/node && npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	go -C examples/sdks test -count=1 .
	go -C examples/frameworks test -count=1 ./genai
	set -e; out=$$(mktemp -d); trap 'rm -rf "$$out"' EXIT; cd examples/agent; \
	../../bin/racehunt test -seed 1 -run TestFixed .; \
	status=0; ../../bin/racehunt test -seed 1 -run TestRacy -out "$$out" . || status=$$?; test $$status = 1; \
	grep -q missing-result "$$out/summary.json"
	set -e; out=$$(mktemp -d); trap 'rm -rf "$$out"' EXIT; cd examples/mcp; \
	status=0; ../../bin/racehunt test -runs 200 -out "$$out" . || status=$$?; test $$status = 1; \
	GOFLAGS=-modfile=fixed.mod ../../bin/racehunt test .
