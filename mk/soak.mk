.PHONY: soak

# make soak TIME=8h DIR=../app PACKAGES=./... FLAGS='-out /data/soak -resume'
TIME = 1h
DIR = .
PACKAGES =
FLAGS =

soak: build ## Hunt in every scenario, and in the PACKAGES of DIR, for TIME (default 1h)
	cd "$(DIR)" && exec "$(CURDIR)/bin/racehunt" -scenario all -time $(TIME) $(FLAGS) $(PACKAGES)
