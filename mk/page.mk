.PHONY: test-page test-page-firefox screenshot test-replays test-proofs test-published fuzz-replay bench-explain

test-page: ## Test report.html in headless Chromium; SHOTS=DIR keeps the screenshots
	go -C internal/runfolder/report/page/browser test -count=1 -timeout 20m . -args -shots '$(if $(SHOTS),$(abspath $(SHOTS)))'

test-page-firefox: ## Hold report.html against the terminal in headless Firefox
	go -C internal/runfolder/report/page/browser test -count=1 -timeout 20m -run Agrees . -args -firefox

screenshot: ## Take docs/report.png again
	tmp=$$(mktemp -d) && trap 'rm -rf "$$tmp"' EXIT && \
	go -C internal/runfolder/report/page/browser test -count=1 -run 'TestScenario$$' . -args -shots "$$tmp" && cp "$$tmp/scenario.png" docs/report.png

test-replays: ## Replay every faulty scenario's and corpus test's finding in 100 new processes
	go test -tags replays -count 1 -timeout 1h -v -run '^TestReplays' ./internal/finding

test-proofs: ## Prove each finding of the corpus under plain go test
	go test -tags replays -count 1 -timeout 1h -v -run '^TestProofs' ./internal/finding

test-published: ## Explain and prove 24 findings in published modules, whose causes are known
	go test -tags replays -count 1 -timeout 1h -v -run '^TestPublished' ./internal/finding

fuzz-replay: ## Fuzz the reader of replay files for a minute
	go test ./internal/finding/replay -run '^$$' -fuzz FuzzRead -fuzztime 1m -fuzzminimizetime 1x

bench-explain: ## Time the confirming, shrinking and explaining of small tests' findings
	go test ./internal/finding -run '^$$' -bench Finding -benchtime 1x
