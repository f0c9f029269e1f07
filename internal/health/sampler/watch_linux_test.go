package sampler

import (
	"fmt"
	"maps"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"hecate/internal/host/proc"
	"hecate/internal/testing/testutil"
)

func TestClassifyUsesTheSystemCallThenTheWaitChannel(t *testing.T) {
	for _, c := range []struct {
		letter, call, channel string
		want                  State
	}{
		{"R", "", "", Computing},
		{"D", "fsync", "", Metadata},
		{"D", "read", "", OnData},
		{"S", "futex", "", OnLocks},
		{"S", "wait4", "", onChild},
		{"S", "clock_nanosleep", "hrtimer_nanosleep", Asleep},
		{"D", "", "jbd2_log_wait_commit", Metadata},
		{"D", "", "folio_wait_bit_common", OnData},
		{"S", "", "locks_lock_inode_wait", OnLocks},
		{"S", "", "pipe_read", OnData},
		{"S", "", "do_wait", onChild},
		{"S", "", "", Asleep},
	} {
		if got := classify(c.letter, c.call, c.channel).state; got != c.want {
			t.Errorf("classify(%q, %q, %q) = %s, want %s", c.letter, c.call, c.channel, got, c.want)
		}
	}
}

func TestIdleThreadsCountOnlyForUnusedCPUs(t *testing.T) {
	for cpus, want := range map[int]map[State]float64{
		1: {Computing: 0.75, Runnable: 0.25},
		8: {Computing: 0.1875, Runnable: 0.0625, OnLocks: 0.75},
	} {
		counts := newTally(cpus)
		counts.add([]thread{
			{pid: 1, state: onChild},
			{pid: 2, state: OnLocks}, {pid: 2, state: OnLocks}, {pid: 2, state: OnLocks}, {pid: 2, state: Computing},
		})
		if got := counts.summary(0.25).Shares; !maps.Equal(got, want) {
			t.Errorf("on %d cpus: got %v, want %v", cpus, got, want)
		}
	}
}

func TestRealProcesses(t *testing.T) {
	testutil.NeedProgram(t, "flock")
	for script, matches := range map[string]func(Sample) bool{
		"while :; do :; done":         func(s Sample) bool { return s.Shares[Computing]+s.Shares[Runnable] > 0.9 },
		"sleep 600; :":                func(s Sample) bool { return s.Shares[Asleep] > 0.9 },
		"flock lock flock lock true":  func(s Sample) bool { return s.Shares[OnLocks] > 0.9 },
		"mkfifo pipe; cat 0<>pipe; :": func(s Sample) bool { return s.Shares[OnData] > 0.9 },
		"exec dd if=/dev/zero of=/dev/null bs=64": func(s Sample) bool {
			return s.Processes[0].Writes > 0 && s.Processes[0].Written/s.Processes[0].Writes-64 < 0.5
		},
	} {
		t.Run(script, func(t *testing.T) {
			pids := startScript(t, script)
			testutil.Await(t, "the sample to match", func() (string, bool) {
				s, err := Watch(t.Context(), pids, 1, 150*time.Millisecond)
				return fmt.Sprintf("%+v, %v", s, err), err == nil && matches(s)
			})
		})
	}
}

// startScript runs a shell script until the test ends. The returned function lists the script's processes.
func startScript(t *testing.T, script string) func() []int {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = t.TempDir()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return func() (pids []int) {
		for _, p := range proc.Tree(cmd.Process.Pid) {
			pids = append(pids, p.PID)
		}
		return pids
	}
}
