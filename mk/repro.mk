.PHONY: test-replays

test-replays: ## Replay each finding of the scenarios and the corpus in 100 new processes, after edits, and after its fix
	go test -tags replays -count 1 -timeout 2h -v -run '^Test(Replays|EditsAndFixes)' ./internal/finding
	CORPUS_REPLAYS=100 go test -count 1 -timeout 1h -run 'TestCorpus/(pairs|planted|boot)' ./internal/corpus
