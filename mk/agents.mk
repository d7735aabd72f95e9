.PHONY: test-agenttest

AGENT_APIS = anthropic chat responses gemini
AGENT_TIME = 10m

test-agenttest: build ## Find the planted faults that need a search, and search the sound loop for AGENT_TIME
	set -e; out=$$(mktemp -d); trap 'rm -rf "$$out"' EXIT; \
	for api in $(AGENT_APIS); do for fault in send-or-cancel clears-then-refills unlocked-queue; do \
		status=0; bin/racehunt test -plain=false -failfast -prove 0 -time 1m -out "$$out/$$api-$$fault" \
			-run "^TestFaulty$$/^$$api-$$fault$$" ./agenttest -args -failing || status=$$?; test $$status = 1; \
	done; done
	bin/racehunt test -time $(AGENT_TIME) -run '^TestSound$$' ./agenttest
