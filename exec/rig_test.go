package exec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/host/proc"
	"hecate/internal/job/joblog"
	"hecate/internal/testing/testutil"
)

// TestMain lets the test binary stand in for `hecate keeper`.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "keeper" {
		if err := exec.Keep(os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		return
	}
	if len(os.Args) > 2 && os.Args[1] == "keep-batch" {
		code, err := exec.KeepBatch(os.Args[2])
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(code)
	}
	// The end-to-end tests set this where they run this program on a host with a Slurm of its own.
	if os.Getenv("HECATE_TEST_SLURM") != "" {
		executors["slurm"] = func(_ *testing.T, config exec.Config) exec.Executor {
			return exec.NewSlurm(config, os.Environ)
		}
	}
	m.Run()
}

var executors = map[string]func(*testing.T, exec.Config) exec.Executor{
	"ssh": func(_ *testing.T, config exec.Config) exec.Executor { return exec.NewSSH(config) },
	"tmux": func(t *testing.T, config exec.Config) exec.Executor {
		tmux := testutil.NeedProgram(t, "tmux")
		return exec.NewTmux(config, func() (string, bool) { return tmux, true })
	},
}

// rig is one executor under test.
type rig struct {
	t        *testing.T
	name     string
	config   exec.Config
	executor exec.Executor
}

func newRig(t *testing.T, name string) *rig {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	sockets, err := os.MkdirTemp("/tmp", "hecate-") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	mark := "KEEPERS_ONLY=" + sockets
	r := &rig{t: t, name: name, config: exec.Config{
		Keeper: []string{self, "keeper"}, Sockets: sockets, Env: []string{mark, "GORACE=atexit_sleep_ms=0"},
	}}
	t.Cleanup(func() {
		if r.executor != nil {
			r.executor.Close()
		}
		testutil.Await(t, "keepers and tmux to exit", func() (string, bool) {
			left := proc.Marked(mark)
			return fmt.Sprint(left), len(left) == 0
		})
		_ = os.RemoveAll(sockets)
	})
	r.restart()
	return r
}

// restart replaces the executor, as a new agent would.
func (r *rig) restart() {
	if r.executor != nil {
		r.executor.Close()
	}
	r.executor = executors[r.name](r.t, r.config)
}

func (r *rig) spec(argv ...string) exec.Spec {
	work, err := filepath.EvalSymlinks(r.t.TempDir())
	if err != nil {
		r.t.Fatal(err)
	}
	spec := exec.Spec{
		Dir: r.t.TempDir(), WorkDir: work, Argv: argv, Env: []string{"PATH=/usr/bin:/bin"}, Grace: 100 * time.Millisecond,
	}
	if r.name == "slurm" {
		spec.Batch = &exec.Batch{Stage: r.config.Sockets, Keeper: []string{r.config.Keeper[0], "keep-batch"}}
	}
	return spec
}

func (r *rig) start(spec exec.Spec) exec.Process {
	r.t.Helper()
	process, err := r.executor.Start(r.t.Context(), spec)
	if err != nil {
		r.t.Fatal(err)
	}
	return process
}

// startAndAwait returns once the command has printed "ready".
func (r *rig) startAndAwait(spec exec.Spec) exec.Process {
	const output = "ready"
	r.t.Helper()
	process := r.start(spec)
	testutil.Await(r.t, output, func() (string, bool) { return r.output(spec), strings.Contains(r.output(spec), output) })
	return process
}

func (r *rig) wait(process exec.Process) exec.Result {
	r.t.Helper()
	result, err := process.Wait(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	return result
}

func (r *rig) run(spec exec.Spec) exec.Result { return r.wait(r.start(spec)) }

func (r *rig) output(spec exec.Spec) string {
	chunks, err := joblog.Tail(spec.Dir)
	if err != nil {
		r.t.Fatal(err)
	}
	var all []byte
	for _, chunk := range chunks {
		all = append(all, chunk.Data...)
	}
	return string(all)
}

// assertGone checks that output names count processes, none of them alive.
func assertGone(t *testing.T, output string, count int) {
	t.Helper()
	for word := range strings.FieldsSeq(output) {
		if pid, err := strconv.Atoi(word); err == nil {
			count--
			if p, ok := proc.Get(pid); ok && !p.Zombie {
				t.Errorf("%+v is still alive", p)
			}
		}
	}
	if count != 0 {
		t.Errorf("the job printed the wrong number of processes: %q", output)
	}
}
