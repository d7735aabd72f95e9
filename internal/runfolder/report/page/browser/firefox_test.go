package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// preferences have Firefox pick a free port for its remote control, and look up no host.
const preferences = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
`

// inFirefox opens a page in headless Firefox, and returns the string that a script promises there.
func inFirefox(t *testing.T, page, script string) string {
	profile := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(preferences), 0o666))
	firefox := exec.Command("firefox", "--headless", "--marionette", "--no-remote", "--profile", profile)
	require.NoError(t, firefox.Start())
	t.Cleanup(func() {
		defer time.AfterFunc(time.Minute, func() { _ = firefox.Process.Kill() }).Stop()
		_ = firefox.Wait() // how it ends says nothing of the page
	})
	var port []byte
	require.Eventually(t, func() bool {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort")) // until it is there
		return len(port) > 0
	}, 3*time.Minute, 100*time.Millisecond)
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	require.NoError(t, err)
	defer conn.Close()

	m := marionette{t, conn, bufio.NewReader(conn)}
	m.receive() // its greeting
	m.call("WebDriver:NewSession", map[string]any{"timeouts": map[string]any{"script": 10 * time.Minute.Milliseconds()}})
	defer m.call("Marionette:Quit", map[string]any{})
	m.call("WebDriver:Navigate", map[string]any{"url": addressOf(page)})
	var result struct{ Value string }
	require.NoError(t, json.Unmarshal(m.call("WebDriver:ExecuteScript", map[string]any{"script": "return (\n" + script + ");"}), &result))
	return result.Value
}

// A marionette is Firefox's remote control. Each message is its length, a colon and JSON.
type marionette struct {
	*testing.T
	out io.Writer
	in  *bufio.Reader
}

func (m marionette) receive() []byte {
	var length int
	_, err := fmt.Fscanf(m.in, "%d:", &length)
	require.NoError(m, err)
	message := make([]byte, length)
	_, err = io.ReadFull(m.in, message)
	require.NoError(m, err)
	return message
}

func (m marionette) call(command string, parameters map[string]any) json.RawMessage {
	request, err := json.Marshal([]any{0, 1, command, parameters})
	require.NoError(m, err)
	_, err = fmt.Fprintf(m.out, "%d:%s", len(request), request)
	require.NoError(m, err)
	var reply [4]json.RawMessage // its type, its number, an error and a result
	require.NoError(m, json.Unmarshal(m.receive(), &reply))
	require.JSONEq(m, "null", string(reply[2]), command)
	return reply[3]
}
