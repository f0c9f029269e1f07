//go:build linux

package testnet

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

var builds struct {
	sync.Mutex
	dir   string
	paths map[string]string
}

// Main is TestMain for a package that calls Build.
func Main(m *testing.M) {
	var err error
	if builds.dir, err = os.MkdirTemp("", "hecate-builds-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(builds.dir)
	builds.paths = map[string]string{}
	m.Run()
}

// Build runs a go command that takes -o, once for all tests, and returns the path of what it made. env goes on top of the test's own.
func Build(t testing.TB, env []string, command string, args ...string) string {
	t.Helper()
	builds.Lock()
	defer builds.Unlock()
	key := strings.Join(env, " ") + command + strings.Join(args, " ")
	if builds.paths[key] == "" {
		path := filepath.Join(builds.dir, strconv.Itoa(len(builds.paths)))
		cmd := exec.Command("go", append([]string{command, "-o", path}, args...)...)
		cmd.Env = append(os.Environ(), env...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		builds.paths[key] = path
	}
	return builds.paths[key]
}
