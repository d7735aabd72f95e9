.PHONY: test-sdks test-agent-example fuzz-check bench-check

test-sdks: ## Hold conversations with racehunt serve through the providers' SDKs (needs Node.js)
	cd examples/sdks/node && npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	go -C examples/sdks test -count=1 .
	go -C examples/frameworks test -count=1 ./genai

test-agent-example: ## Find the cancellation race in examples/agent, and none in its fixed version
	tmp=$$(mktemp -d) && trap 'rm -rf "$$tmp"' EXIT && \
	go build -o "$$tmp/racehunt" ./cmd/racehunt && cd examples/agent && \
	"$$tmp/racehunt" test -seed 1 -run TestFixed . && \
	{ "$$tmp/racehunt" test -seed 1 -run TestRacy -out "$$tmp/racy" .; test $$? -eq 1; } && \
	grep -q missing-result "$$tmp/racy/summary.json"

fuzz-check: ## Fuzz the transcript readers and the repair for a minute each
	go test ./pairing -run '^$$' -fuzz FuzzRead -fuzztime 1m -fuzzminimizetime 1x
	go test ./pairing -run '^$$' -fuzz FuzzRepair -fuzztime 1m -fuzzminimizetime 1x

bench-check: ## Time racehunt check on 500 MB logs against jq (needs jq)
	go test ./cmd/racehunt/internal/check -run '^$$' -bench LargeLog -benchtime 1x
