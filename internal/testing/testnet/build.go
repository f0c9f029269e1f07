//go:build linux

package testnet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// builds remembers what Build has made. The lock guards the map only, so a test that needs a finished build does not
// wait for an unrelated one.
var builds struct {
	sync.Mutex
	dir       string
	byCommand map[string]func() (path string, err error)
}

// Main is the TestMain of a package that calls Build. It deletes the builds when the tests end.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "hecate-builds-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	builds.dir = dir
	builds.byCommand = map[string]func() (string, error){}
	m.Run()
}

// Build runs a go command that takes -o, and returns the path of its output. Each distinct command runs once for all
// tests. env is added to the test's environment.
func Build(t testing.TB, env []string, command string, args ...string) string {
	t.Helper()
	key := strings.Join(slices.Concat(env, []string{command}, args), "\x00")
	builds.Lock()
	build, ok := builds.byCommand[key]
	if !ok {
		path := filepath.Join(builds.dir, strconv.Itoa(len(builds.byCommand)))
		build = sync.OnceValues(func() (string, error) {
			cmd := exec.Command("go", append([]string{command, "-o", path}, args...)...)
			cmd.Env = append(os.Environ(), env...)
			return path, run(cmd)
		})
		builds.byCommand[key] = build
	}
	builds.Unlock()

	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// run runs a command on this machine. Its error includes the command and its output.
func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
