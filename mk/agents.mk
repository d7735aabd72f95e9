.PHONY: test-agenttest

AGENT_APIS = anthropic chat responses gemini
# For each situation. An API allows 39 or more, so that makes over 100,000.
AGENT_RUNS = 2600
# The race detector's checks in these would double the time of the long search.
AGENT_UNRACED = $(patsubst %,-gcflags=%=-race=false,encoding/json github.com/go-json-experiment/... github.com/racehunt/racehunt/pairing/...)

test-agenttest: build ## Find the planted faults that need a search, and search the sound loop (half an hour of CPU)
	set -e; out=$$(mktemp -d); trap 'rm -rf "$$out"' EXIT; \
	for api in $(AGENT_APIS); do for fault in send-or-cancel clears-then-refills unlocked-queue; do \
		status=0; bin/racehunt test -plain=false -failfast -prove 0 -time 1m -out "$$out/$$api-$$fault" \
			-run "^TestFaulty$$/^$$api-$$fault$$" ./agenttest -args -failing || status=$$?; test $$status = 1; \
	done; done
	bin/racehunt test -time 1m -run '^TestSound$$' ./agenttest
	bin/racehunt test $(AGENT_UNRACED) -plain=false -seed 1 -runs $(AGENT_RUNS) -run '^TestSound$$' -skip /abandons ./agenttest
