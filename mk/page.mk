.PHONY: test-page test-proofs

# docs/report.png is the screenshot scenario.png.
test-page: ## Test report.html in headless Chromium; FIREFOX=1 reads it in Firefox too, and SHOTS=DIR keeps the screenshots
	go -C internal/runfolder/report/page/browser test -count=1 -timeout 20m . -args -shots '$(if $(SHOTS),$(abspath $(SHOTS)))'
	$(if $(FIREFOX),go -C internal/runfolder/report/page/browser test -count=1 -timeout 20m -run Agrees . -args -firefox)

test-proofs: ## Prove the corpus's findings under plain go test; explain and prove known bugs in published modules
	go test -tags replays -count 1 -timeout 2h -v -run '^Test(Proofs|Published)' ./internal/finding
