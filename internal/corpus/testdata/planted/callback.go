package planted

import "C"

var callbacks = make(chan bool, 100)

//export calledBack
func calledBack() { callbacks <- true }
