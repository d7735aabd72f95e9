.PHONY: fetch-hunt hunt

# make hunt COMMAND=test ONLY=haxmap takes the lines of bench/hunt/test.txt that match.
COMMAND = methods
ONLY = .
HUNT_DIR = $(CURDIR)/bin/hunt
HUNT_FLAGS_methods = -runs 3000
HUNT_FLAGS_test = -time 5s -prove 0

fetch-hunt: ## Download the published modules that bench/hunt lists for COMMAND (methods or test)
	bench/hunt/hunt.sh fetch $(COMMAND) "$(HUNT_DIR)" '$(ONLY)'

hunt: build ## Run racehunt COMMAND on them; cut off the network first, since their tests may dial out
	RACEHUNT="$(CURDIR)/bin/racehunt" FLAGS='$(HUNT_FLAGS_$(COMMAND)) $(FLAGS)' bench/hunt/hunt.sh run $(COMMAND) "$(HUNT_DIR)" '$(ONLY)'
