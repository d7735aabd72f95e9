.PHONY: test-methods fetch-hunt hunt

test-methods: ## Give the correct types of racehunt methods' tests 20,000 schedules each
	METHODS_RUNS=20000 go test -count=1 -timeout 30m -v ./internal/methods

# make hunt ONLY=haxmap takes the lines of bench/hunt/packages.txt that match.
HUNT_DIR = $(CURDIR)/bin/hunt
ONLY = .

fetch-hunt: ## Download the published modules of bench/hunt/packages.txt
	bench/hunt/hunt.sh fetch "$(HUNT_DIR)" '$(ONLY)'

hunt: build ## Run racehunt methods on them, with no need of a network (needs fetch-hunt)
	RACEHUNT="$(CURDIR)/bin/racehunt" FLAGS='-runs 3000 $(FLAGS)' bench/hunt/hunt.sh run "$(HUNT_DIR)" '$(ONLY)'
