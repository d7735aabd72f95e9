package maphash

import "runtime"

func rhChance() { runtime.RhChance(false) }
