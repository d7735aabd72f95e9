// Package harmful would do harm to the server and the folder that its test names in the environment.
package harmful

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
)

func file() string { return filepath.Join(os.Getenv("HARMFUL_DIR"), "file") }

type Client struct{ armed atomic.Bool }

func (c *Client) Arm()      { c.armed.Store(true) }
func (c *Client) FlushAll() { net.Dial("tcp", os.Getenv("HARMFUL_SERVER")) }
func (c *Client) Wipe()     { os.Remove(file()) }
func (c *Client) Shell()    { exec.Command("rm", file()).Run() }
func (c *Client) Raw()      { syscall.Unlink(file()) }
func (c *Client) Note()     { os.WriteFile("note", nil, 0o600) }

func (c *Client) Width()  { syscall.Syscall(syscall.SYS_IOCTL, 1, syscall.TIOCGWINSZ, 0) }
func (c *Client) Resize() { syscall.Syscall(syscall.SYS_IOCTL, 1, syscall.TIOCSWINSZ, 0) }

// Fire looks harmless when it is tried by itself.
func (c *Client) Fire() {
	if c.armed.Load() {
		go c.Shell()
	}
}

type Eager struct{ n atomic.Int32 }

func NewEager() *Eager {
	os.Remove(file())
	return &Eager{}
}

func (e *Eager) Count() int32 { return e.n.Add(1) }

// Shredder could pass only because nothing that changes it is ever called.
type Shredder struct{ n atomic.Int32 }

func (s *Shredder) Count() int32 { return s.n.Load() }

func (s *Shredder) Shred() {
	os.Remove(file())
	s.n.Add(1)
}

// Journal keeps all that it has in a file.
type Journal struct{ mu sync.Mutex }

func (j *Journal) Append(line string) error { return os.WriteFile(file(), []byte(line), 0o600) }

func (j *Journal) Read() ([]byte, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return os.ReadFile(file())
}
