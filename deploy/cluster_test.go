//go:build deploy

package deploy

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A cluster is a real control plane on loopback, with no node.
type cluster struct {
	machine
	config string
}

func startCluster(t *testing.T) cluster {
	m := newMachine(t, "etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "openssl")
	c := cluster{m, filepath.Join(m.dir, "kubeconfig")}
	clients, peers, port, token := "http://127.0.0.1:"+freePort(t), "http://127.0.0.1:"+freePort(t), freePort(t), rand.Text()
	require.NoError(t, os.WriteFile(filepath.Join(m.dir, "tokens"), []byte(token+",admin,1,system:masters\n"), 0o600))
	require.NoError(t, os.WriteFile(c.config, fmt.Appendf(nil, `
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: soak}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%s", certificate-authority: certs/apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
`, port, token), 0o600))

	c.serve("etcd", "--data-dir=etcd", "--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	c.must("openssl", "genrsa", "-out", "accounts.key", "2048")
	c.serve("kube-apiserver", "--etcd-servers="+clients, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--secure-port="+port, "--endpoint-reconciler-type=none", "--cert-dir=certs", "--token-auth-file=tokens",
		"--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer=test",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key")
	require.Eventually(t, func() bool { return c.command(nil, c.args("get", "--raw=/readyz")...).Run() == nil },
		3*time.Minute, time.Second, "kube-apiserver did not start")
	c.serve("kube-controller-manager", "--kubeconfig="+c.config, "--secure-port=0", "--leader-elect=false",
		"--controllers=job-controller,serviceaccount-controller")
	c.kubectl("create", "namespace", "soak")
	c.kubectl("label", "namespace", "soak", "pod-security.kubernetes.io/enforce=restricted")
	return c
}

// serve runs a program until the test ends.
func (c cluster) serve(args ...string) {
	log, err := os.Create(filepath.Join(c.dir, args[0]+".log"))
	require.NoError(c, err)
	cmd := c.command(nil, args...)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(c, cmd.Start())
	c.Cleanup(func() {
		_, _ = cmd.Wait(), log.Close() // the test's context has killed it
		if text, _ := os.ReadFile(log.Name()); c.Failed() {
			c.Logf("%s ended with:\n%s", args[0], text[max(len(text)-2000, 0):])
		}
	})
}

func (c cluster) args(args ...string) []string {
	return append([]string{"kubectl", "--kubeconfig=" + c.config, "--cache-dir=cache"}, args...)
}

func (c cluster) kubectl(args ...string) string { return c.must(c.args(args...)...) }

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}
