package os

import "runtime"

func rhChance() { runtime.RhChance(false) }
