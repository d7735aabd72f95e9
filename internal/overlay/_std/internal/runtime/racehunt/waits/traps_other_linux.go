//go:build !amd64

package waits

// Numbers that no call has.
const (
	sysPoll = 490 + iota
	sysSelect
	sysTime
	sysStat
	sysLstat
	sysEpollWait
	sysInotify
	sysAccept
	sysFstat
	sysStatAt
)
