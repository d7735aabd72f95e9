package trace

import (
	"fmt"

	"github.com/racehunt/racehunt/internal/sched"
)

// optionOf words the option that a step of op took, to follow a goroutine's name.
func optionOf(op sched.Op, mark sched.Record) string {
	_, most := mark.Options()
	switch {
	case op == sched.OpMapRead && mark.Arg == 0:
		return "ranged over a sync.Map in one order"
	case op == sched.OpMapRead:
		return "ranged over a sync.Map in another order"
	case op == sched.OpPoolGet && mark.Arg == most:
		return "found the pool empty"
	case op == sched.OpPoolGet && mark.Arg == 0:
		return "got the pool's latest item"
	case op == sched.OpPoolGet:
		return "got an older item from the pool"
	case mark.Arg == most:
		return fmt.Sprintf("read all %d bytes", most)
	}
	return fmt.Sprintf("read only %d of %d bytes", mark.Arg, most)
}
