package faults

type pipe struct{ out, errs, stop, stopped chan int }

func (p *pipe) run() {
	<-p.stop
	close(p.stopped)
	close(p.errs)
	close(p.out)
}
