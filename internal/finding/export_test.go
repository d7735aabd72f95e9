package finding

import "time"

// What the tests expect must not depend on how busy the machine is.
func init() { shrinkTime, experimentTime = time.Hour, time.Hour }
