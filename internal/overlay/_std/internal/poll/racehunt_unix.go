//go:build unix

package poll

import (
	"internal/race"
	"runtime"
	"syscall"
	"unsafe"
)

// RhSimulate puts s behind a new fd.
func (fd *FD) RhSimulate(s RhSocket, sotype int) {
	fd.Sysfd, fd.IsStream, fd.ZeroReadIsEOF = s.Number(), sotype == syscall.SOCK_STREAM, sotype != syscall.SOCK_DGRAM
	fd.pd.rh = rhDesc{socket: s, poll: s.Poll(), object: s.Object()}
}

// RhOwnPipe says that a new fd is a pipe or the like, which only this process uses. Its steps name object.
func (fd *FD) RhOwnPipe(object unsafe.Pointer) {
	fd.pd.rh = rhDesc{pipe: true, sysfd: fd.Sysfd, poll: new(runtime.RhPoll), object: object}
}

// RhForeign says that a new fd may block until something outside acts.
func (fd *FD) RhForeign() { fd.pd.rh.foreign = true }

// RhAccept waits on a simulated listener until take has got a connection.
func (fd *FD) RhAccept(take func() bool) error {
	fd.rhEnter(rhReads)
	defer rhLeave()
	if err := fd.readLock(); err != nil {
		return err
	}
	defer fd.readUnlock()
	err := fd.pd.prepareRead(false)
	for err == nil && !take() {
		err = fd.pd.waitRead(false)
	}
	return err
}

func (d *rhDesc) readiness(mode int) func() bool {
	if !d.pipe {
		return nil
	}
	sysfd := d.sysfd
	return func() bool { return syscall.RhReady(sysfd, mode) }
}

// rhRead and rhWrite tell the race detector what syscall.Read and Write do.
func (fd *FD) rhRead(p []byte) (int, error) {
	s := fd.RhSocket()
	if s == nil {
		return fd.rhTransfer(syscall.Read, 'r', p)
	}
	n, err := s.Read(p)
	if n > 0 {
		race.WriteRange(unsafe.Pointer(&p[0]), n)
	}
	if err == nil {
		race.Acquire(syscall.RhIOSync())
	}
	return n, err
}

func (fd *FD) rhWrite(p []byte) (int, error) {
	s := fd.RhSocket()
	if s == nil {
		return fd.rhTransfer(syscall.Write, 'w', p)
	}
	race.ReleaseMerge(syscall.RhIOSync())
	n, err := s.Write(p)
	if n > 0 {
		race.ReadRange(unsafe.Pointer(&p[0]), n)
	}
	return n, err
}

// rhTransfer reads or writes a real descriptor, without blocking in the kernel
// while holding the baton.
func (fd *FD) rhTransfer(call func(int, []byte) (int, error), mode int, p []byte) (int, error) {
	d := &fd.pd.rh
	if d.foreign && runtime.RhControlled() && !syscall.RhReady(fd.Sysfd, mode) {
		rhWaitsOutside()
	}
	if !d.virtual() || !fd.rhBlocking() {
		return ignoringEINTRIO(call, fd.Sysfd, p)
	}
	// As in the kernel, neither Close nor a deadline ends this wait.
	for {
		_ = syscall.SetNonblock(fd.Sysfd, true) // call reports a bad descriptor
		n, err := ignoringEINTRIO(call, fd.Sysfd, p)
		_ = syscall.SetNonblock(fd.Sysfd, false)
		if err != syscall.EAGAIN {
			return n, err
		}
		runtime.RhAwait(d.readiness(mode))
	}
}

//go:norace
func (fd *FD) rhBlocking() bool { return fd.isBlocking != 0 }

func (fd *FD) rhWritev(v *[][]byte) (int64, error) {
	var joined []byte
	for _, chunk := range *v {
		joined = append(joined, chunk...)
	}
	n, err := fd.Write(joined)
	consume(v, int64(n))
	return int64(n), err
}

func (fd *FD) rhDestroy() error {
	if s := fd.RhSocket(); s != nil {
		s.Close()
		return nil
	}
	defer runtime.RhKernelChanged()
	return fd.SysFile.destroy(fd.Sysfd)
}
