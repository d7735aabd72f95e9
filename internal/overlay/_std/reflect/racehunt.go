package reflect

import (
	"internal/runtime/maps"
	"runtime"
)

func rhRangeMap(m *maps.Map) {
	if m != nil && m.Used() > 1 {
		runtime.RhChance(false)
	}
}
