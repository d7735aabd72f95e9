//go:build qemu

package deploy

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/racehunt/racehunt/internal/runfolder"
	"github.com/racehunt/racehunt/internal/runner/build"
)

// Debian's installer has a kernel, and a ramdisk with a shell and the C library.
const installer = "/usr/lib/debian-installer/images/12/arm64/text/debian-installer/arm64"

const mainJob = "-scenario subagent -iters 20k -seed 1 -date 2026-06-01"

// guestScript is the guest's only process. It runs in the host's folder, at the same path.
const guestScript = `#!/bin/sh
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
cd %q
export HOME=$PWD PATH=$PWD/arm64:/bin:/sbin:/usr/bin RACEHUNT_CACHE=$PWD/cache
uname -m
racehunt %s -out guest 2>&1 | cat # with no progress bar
for file in found/findings/*/replay.json; do racehunt replay $file 2>&1 | head -n 2; done
poweroff -f
`

// TestArm64 uses a whole machine, because the race detector refuses qemu's user mode.
// Emulation is slow, so the guest compiles nothing: it finds its worker in the cache.
func TestArm64(t *testing.T) {
	require.DirExists(t, installer, "install the packages that mk/elsewhere.mk names")
	require.Equal(t, "amd64", runtime.GOARCH)
	dir, bin := t.TempDir(), t.TempDir()
	racehunt := func(args string) string {
		return output(t, dir, filepath.Join(bin, "racehunt"), strings.Fields(args)...)
	}
	output(t, "", "go", "build", "-o", bin, "../cmd/racehunt")
	racehunt(mainJob + " -out host")
	racehunt("-scenario all -variant faulty -seed 1 -out found")
	host, err := (&runfolder.Folder{Dir: filepath.Join(dir, "host")}).Summary()
	require.NoError(t, err)
	replays, err := fs.Glob(os.DirFS(dir), "found/findings/*/replay.json")
	require.NoError(t, err)
	require.Greater(t, len(replays), 10)

	files := crossBuild(t, dir)
	script := filepath.Join(dir, "init")
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, guestScript, dir, mainJob), 0o777))
	console := output(t, "", "qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72", "-smp", "2", "-m", "2G",
		"-nic", "none", "-nographic", "-no-reboot", "-kernel", installer+"/linux", "-initrd", ramdisk(t, dir, files),
		"-append", "quiet panic=-1 rdinit="+script)
	console = strings.ReplaceAll(console, "\r", "")
	t.Log(console)

	require.Contains(t, console, "aarch64\n")
	assert.Contains(t, console, "subagent/fixed: PASS")
	assert.Regexp(t, "digest +"+host.Digest, console)
	assert.Equal(t, len(replays), strings.Count(console, "the failure came back"))
}

func output(t *testing.T, dir, name string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &complaint)
	return string(out)
}

// crossBuild puts racehunt and its worker for arm64 into dir, with a go command that only tells
// the settings that the worker was built with. It returns the files of Go that racehunt reads.
func crossBuild(t *testing.T, dir string) (files []string) {
	t.Setenv("GOARCH", "arm64")
	t.Setenv("CGO_ENABLED", "0")
	output(t, "", "go", "build", "-trimpath", "-o", filepath.Join(dir, "arm64", "racehunt"), "../cmd/racehunt") // as make dist does

	t.Setenv("CC", "aarch64-linux-gnu-gcc")
	t.Setenv("RACEHUNT_CACHE", filepath.Join(dir, "cache"))
	_, _, err := build.Scenarios(t.Context(), build.Options{}, func(string) {})
	require.NoError(t, err)
	settings := output(t, dir, "env", "GOFLAGS=-buildvcs=false", "go", "env", "-json")
	goCommand := "#!/bin/sh\n[ \"$*\" != 'env -json' ] || cat <<'END'\n" + settings + "END\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "arm64", "go"), []byte(goCommand), 0o777))

	toolchain, err := build.Find(t.Context(), dir)
	require.NoError(t, err)
	hooked, err := toolchain.HookedFiles()
	require.NoError(t, err)
	for name := range hooked {
		file := filepath.Join(toolchain.Root(), "src", name)
		if _, err := os.Stat(file); err == nil { // the others are added
			files = append(files, file)
		}
	}
	return files
}

// ramdisk returns the installer's, with dir and the files added at their own paths.
func ramdisk(t *testing.T, dir string, files []string) string {
	root := t.TempDir()
	output(t, "", "cp", append([]string{"--recursive", "--parents", "--target-directory", root, dir}, files...)...)
	added := output(t, root, "sh", "-c", "find . | cpio --create --format=newc")
	image, err := os.ReadFile(installer + "/initrd.gz")
	require.NoError(t, err)
	image = append(image, make([]byte, -len(image)&3)...) // an archive starts on a multiple of four
	name := filepath.Join(t.TempDir(), "initrd")
	require.NoError(t, os.WriteFile(name, append(image, added...), 0o666))
	return name
}
