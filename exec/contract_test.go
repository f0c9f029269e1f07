package exec_test

import (
	"context"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/render/units"
	"hecate/internal/testing/testutil"
)

// contract is what every executor must do.
var contract = map[string]func(*testing.T, *rig){
	"gives the exit code and the output": func(t *testing.T, r *rig) {
		spec := r.spec("sh", "-c", "echo out; echo err >/dev/stderr; exit 7")
		result := r.run(spec)
		if lines := strings.Fields(r.output(spec)); result.Ending != exec.Exited || result.Code != 7 ||
			!slices.Equal(slices.Sorted(slices.Values(lines)), []string{"err", "out"}) {
			t.Errorf("got %+v and %q", result, lines)
		}
	},
	"passes arguments, environment and directory untouched": func(t *testing.T, r *rig) {
		const odd = "a b;$(id) '\" #{x} \xff ;"
		spec := r.spec("sh", "-c", `printf '%s|%s|%s|%s' "$1" "$ODD" "$(pwd -P)" "$KEEPERS_ONLY"`, "sh", odd)
		spec.Env = append(spec.Env, "ODD="+odd)
		r.run(spec)
		if got, want := r.output(spec), odd+"|"+odd+"|"+spec.WorkDir+"|"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	},
	"reports a signal as 128+N": func(t *testing.T, r *rig) {
		if result := r.run(r.spec("sh", "-c", "kill -HUP $$")); result.Code != 129 || result.Signal != "SIGHUP" {
			t.Errorf("got %+v", result)
		}
	},
	"exits 127 for a missing command": func(t *testing.T, r *rig) {
		spec := r.spec("no-such-tool")
		result := r.run(spec)
		if result.Code != 127 || !strings.Contains(r.output(spec), "no-such-tool: command not found") {
			t.Errorf("got %+v and %q", result, r.output(spec))
		}
	},
	"sends TERM at the time limit": func(t *testing.T, r *rig) {
		spec := r.spec("sleep", "600")
		spec.TimeLimit, spec.Grace = 50*time.Millisecond, time.Hour
		result := r.run(spec)
		if result.Ending != exec.TimedOut || result.Signal != "SIGTERM" || result.Work < spec.TimeLimit {
			t.Errorf("got %+v", result)
		}
	},
	"sends KILL to what ignores TERM": func(t *testing.T, r *rig) {
		spec := r.spec("sh", "-c", "trap '' TERM; echo ready; while :; do sleep 1; done")
		process := r.startAndAwait(spec)
		process.Cancel()
		if result := r.wait(process); result.Ending != exec.Cancelled || result.Signal != "SIGKILL" {
			t.Errorf("got %+v", result)
		}
	},
	"cancels the whole tree": func(t *testing.T, r *rig) {
		spec := r.spec("sh", "-c", "(nohup sleep 600 >/dev/null 2>&1 & echo $!); sleep 600 & echo $! ready; wait")
		process := r.startAndAwait(spec)
		process.Cancel()
		r.wait(process)
		assertGone(t, r.output(spec), 2)
	},
	"ends what the command left behind": func(t *testing.T, r *rig) {
		spec := r.spec("sh", "-c", "trap '' HUP; sleep 600 & echo $!")
		if result := r.run(spec); result.Ending != exec.Exited || result.Code != 0 {
			t.Errorf("got %+v", result)
		}
		assertGone(t, r.output(spec), 1)
	},
	"kills a tree that is over its memory": func(t *testing.T, r *rig) {
		const hog = `hog() { x=$(head -c 30000000 /dev/zero | tr '\0' x); sleep 600; echo $x; }`
		spec := r.spec("sh", "-c", hog+"; hog & hog & hog & wait")
		if r.name == "slurm" {
			t.Skip("the limit is Slurm's to enforce")
		}
		spec.MemoryLimit = 75 * units.MB
		result := r.run(spec)
		if result.Ending != exec.OutOfMemory || result.Memory < spec.MemoryLimit ||
			!strings.Contains(result.Note, "asked for 75 MB") {
			t.Errorf("got %+v", result)
		}
	},
	"counts once what forked workers share": func(t *testing.T, r *rig) {
		spec := r.spec(testutil.NeedProgram(t, "python3"), "-c", `
import multiprocessing
held = bytearray(b"x") * (100 << 20)
for _ in range(12):
    with multiprocessing.get_context("fork").Pool(8) as pool:
        pool.map(abs, range(8))`)
		spec.Limits.Memory = 160 * units.MB
		if result := r.run(spec); result.Code != 0 || result.Memory < 100*units.MB || result.Memory > spec.Limits.Memory {
			t.Errorf("got %+v and %q", result, r.output(spec))
		}
	},
	"does not count page cache": func(t *testing.T, r *rig) {
		spec := r.spec(testutil.NeedProgram(t, "python3"), "-c", `
import mmap, time
with open("data", "w+b") as f:
    f.truncate(200 << 20)
    mapped = mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ)
    sum(mapped[::4096])
    time.sleep(0.5) # to be sampled`)
		if kind, _ := osexec.Command("stat", "-f", "-c", "%T", spec.WorkDir).Output(); string(kind) == "tmpfs\n" {
			testutil.Lacking(t, "a TMPDIR on a disk, since a file in tmpfs is shared memory")
		}
		spec.Limits.Memory = 60 * units.MB
		if result := r.run(spec); result.Code != 0 || result.Memory == 0 || result.Memory > spec.Limits.Memory/2 {
			t.Errorf("got %+v and %q", result, r.output(spec))
		}
	},
	"outlives its executor and starts only once": func(t *testing.T, r *rig) {
		spec := r.spec("sh", "-c", "echo ready; until [ -e go ]; do sleep 0.02; done; exit 3")
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := r.startAndAwait(spec).Wait(gone); err == nil {
			t.Fatal("Wait outlasted its context")
		}
		r.restart()
		adopted := r.start(spec)
		if err := os.WriteFile(filepath.Join(spec.WorkDir, "go"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		for _, result := range []exec.Result{r.wait(adopted), r.run(spec)} {
			if result.Code != 3 || strings.Count(r.output(spec), "ready") != 1 {
				t.Errorf("got %+v and %q", result, r.output(spec))
			}
		}
	},
	"is lost, and leaves nothing, when its keeper is killed": func(t *testing.T, r *rig) {
		spec := r.spec("sh", "-c", "trap '' HUP; sleep 600 & echo $PPID $! $$ ready; wait")
		process := r.startAndAwait(spec)
		keeper, _ := strconv.Atoi(strings.Fields(r.output(spec))[0])
		if keeper <= 1 {
			t.Fatalf("got %q", r.output(spec))
		}
		if err := syscall.Kill(keeper, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		if result := r.wait(process); result.Ending != exec.Lost {
			t.Errorf("got %+v", result)
		}
		assertGone(t, r.output(spec), 3)
	},
}

func TestContract(t *testing.T) {
	for executor := range executors {
		for promise, check := range contract {
			t.Run(executor+" "+promise, func(t *testing.T) { check(t, newRig(t, executor)) })
		}
	}
}

func TestOnlyTmuxGivesATerminal(t *testing.T) {
	for executor, want := range map[string]int{"ssh": 1, "tmux": 0} {
		t.Run(executor, func(t *testing.T) {
			r := newRig(t, executor)
			if result := r.run(r.spec("sh", "-c", "test -t 0 && test -t 1")); result.Code != want {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestSSHReusesItsKeeper(t *testing.T) {
	r := newRig(t, "ssh")
	first, second := r.spec("sh", "-c", "echo $PPID; cat"), r.spec("sh", "-c", "echo $PPID")
	r.run(first)
	r.run(second)
	if a, b := r.output(first), r.output(second); a == "" || a != b {
		t.Errorf("the keepers were %q and %q", a, b)
	}
}

// An adopted keeper may be of an older version, which would ignore the next job's limits.
func TestAnAdoptedKeeperIsNotReused(t *testing.T) {
	r := newRig(t, "ssh")
	first, second := r.spec("sh", "-c", "echo $PPID ready; exec sleep 600"), r.spec("sh", "-c", "echo $PPID ready")
	ctx, stopAgent := context.WithCancel(t.Context())
	process := r.startAndAwait(first)
	stopAgent()
	_, _ = process.Wait(ctx) // it drops the connection
	r.restart()
	process = r.start(first)
	process.Cancel()
	r.wait(process)
	r.run(second)
	if r.output(first) == r.output(second) {
		t.Errorf("both had the keeper %s", r.output(first))
	}
}

func TestAKeeperThatIsKilledWhileIdleLeavesNothing(t *testing.T) {
	for name, next := range map[string]func(*rig){
		"another attempt": func(r *rig) { r.run(r.spec("true")) },
		"the end":         (*rig).restart,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "ssh")
			spec := r.spec("sh", "-c", "echo $PPID")
			r.run(spec)
			sockets, _ := filepath.Glob(filepath.Join(r.config.Sockets, "*"))
			registers, _ := filepath.Glob(filepath.Join(filepath.Dir(spec.Dir), ".register-*"))
			files := slices.Concat(sockets, registers)
			keeper, _ := strconv.Atoi(strings.TrimSpace(r.output(spec)))
			if keeper <= 1 || len(files) != 2 || syscall.Kill(keeper, syscall.SIGKILL) != nil {
				t.Fatalf("cannot kill keeper %d, which has %q", keeper, files)
			}
			testutil.Await(t, "its end", func() (string, bool) { return "", syscall.Kill(keeper, 0) != nil })
			next(r)
			for _, file := range files {
				if _, err := os.Stat(file); err == nil {
					t.Errorf("%s is left", file)
				}
			}
		})
	}
}

// A cleaner of /tmp may delete a keeper's socket.
func TestAKeeperThatCannotBeDialledIsNotTakenForDead(t *testing.T) {
	for _, executor := range []string{"ssh", "tmux"} {
		for want, end := range map[exec.Ending]func(exec.Spec, exec.Process){
			exec.Exited: func(spec exec.Spec, _ exec.Process) {
				_ = os.WriteFile(filepath.Join(spec.WorkDir, "go"), nil, 0o600)
			},
			exec.Cancelled: func(_ exec.Spec, process exec.Process) { process.Cancel() },
		} {
			t.Run(executor+" "+string(want), func(t *testing.T) {
				r := newRig(t, executor)
				spec := r.spec("sh", "-c", "echo ready; until [ -e go ]; do sleep 0.02; done")
				gone, cancel := context.WithCancel(t.Context())
				cancel()
				_, _ = r.startAndAwait(spec).Wait(gone)
				sockets, _ := filepath.Glob(filepath.Join(r.config.Sockets, "k-*"))
				if len(sockets) != 1 || os.Remove(sockets[0]) != nil {
					t.Fatalf("cannot delete the socket among %q", sockets)
				}
				r.restart()
				adopted := r.start(spec)
				time.AfterFunc(100*time.Millisecond, func() { end(spec, adopted) }) // so that Wait finds it running
				if result := r.wait(adopted); result.Ending != want {
					t.Errorf("got %+v", result)
				}
			})
		}
	}
}

func TestAMissingDirectoryIsNotMadeForTheOutputFile(t *testing.T) {
	r := newRig(t, "ssh")
	spec := r.spec("true")
	spec.WorkDir, spec.Stdout = filepath.Join(spec.WorkDir, "renamed"), "logs/out"
	if result := r.run(spec); result.Code != 127 || !strings.Contains(result.Note, "cannot start in "+spec.WorkDir) {
		t.Errorf("got %+v", result)
	}
}

func TestEveryByteOfAFloodIsKept(t *testing.T) {
	const lines = 20_000_000
	r := newRig(t, "ssh")
	spec := r.spec("sh", "-c", "yes | head -n "+strconv.Itoa(lines)+"; printf end")
	result := r.run(spec)
	got, err := os.ReadFile(filepath.Join(spec.Dir, "output"))
	if result.Note != "" || string(got) != strings.Repeat("y\n", lines)+"end" {
		t.Errorf("got %+v and %d bytes, %v", result, len(got), err)
	}
}
