package sampler

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"hecate/internal/host/proc"
	"hecate/internal/testing/testutil"
)

func TestAThreadIsClassifiedByItsCallOrElseItsChannel(t *testing.T) {
	for seen, want := range map[[3]string]State{
		{"R", "", ""}: Computing, {"D", "fsync", ""}: Metadata, {"D", "read", ""}: OnData, {"S", "futex", ""}: OnLocks, {"S", "wait4", ""}: parental,
		{"S", "clock_nanosleep", "hrtimer_nanosleep"}: Asleep, {"D", "", "jbd2_log_wait_commit"}: Metadata, {"D", "", "folio_wait_bit_common"}: OnData,
		{"S", "", "locks_lock_inode_wait"}: OnLocks, {"S", "", "pipe_read"}: OnData, {"S", "", "do_wait"}: parental, {"S", "", ""}: Asleep,
	} {
		if got := classify(seen[0], seen[1], seen[2]).state; got != want {
			t.Errorf("%q is %s, want %s", seen, got, want)
		}
	}
}

func TestIdleThreadsCountOnlyForCPUsThatAreLeftUnused(t *testing.T) {
	for cpus, want := range map[int]map[State]float64{1: {Computing: 0.75, Runnable: 0.25}, 8: {Computing: 0.1875, Runnable: 0.0625, OnLocks: 0.75}} {
		sum := newTally(cpus)
		sum.add([]thread{{pid: 1, state: parental}, {pid: 2, state: OnLocks}, {pid: 2, state: OnLocks}, {pid: 2, state: OnLocks}, {pid: 2, state: Computing}})
		if got := sum.sum(0.25).Shares; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("on %d cpus: got %v, want %v", cpus, got, want)
		}
	}
}

func TestRealProcesses(t *testing.T) {
	testutil.NeedProgram(t, "flock")
	for line, holds := range map[string]func(Sample) bool{
		"while :; do :; done":         func(s Sample) bool { return s.Shares[Computing]+s.Shares[Runnable] > 0.9 },
		"sleep 600; :":                func(s Sample) bool { return s.Shares[Asleep] > 0.9 },
		"flock lock flock lock true":  func(s Sample) bool { return s.Shares[OnLocks] > 0.9 },
		"mkfifo pipe; cat 0<>pipe; :": func(s Sample) bool { return s.Shares[OnData] > 0.9 },
		"exec dd if=/dev/zero of=/dev/null bs=64": func(s Sample) bool {
			return s.Processes[0].Writes > 0 && s.Processes[0].Written/s.Processes[0].Writes-64 < 0.5
		},
	} {
		t.Run(line, func(t *testing.T) {
			cmd := exec.Command("sh", "-c", line)
			cmd.Dir, cmd.SysProcAttr = filepath.Clean(t.TempDir()), &syscall.SysProcAttr{Setpgid: true}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() { _, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), cmd.Wait() }()
			testutil.Await(t, "it to settle", func() (string, bool) {
				s, err := Watch(t.Context(), func() (pids []int) {
					for _, p := range proc.Tree(cmd.Process.Pid) {
						pids = append(pids, p.PID)
					}
					return pids
				}, 1, 150*time.Millisecond)
				return fmt.Sprintf("%+v, %v", s, err), err == nil && holds(s)
			})
		})
	}
}
