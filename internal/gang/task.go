package gang

import (
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/host/proc"
	"hecate/internal/job"
)

// Task is a command that has been started for srun or mpirun. If its environment has environ.TaskVariable, ending it
// also ends all that it has started. Without that, a daemon that it leaves lives as long as the job.
type Task struct {
	Cmd *exec.Cmd
	// ending is set once it has been told to end, and over once Wait has returned.
	ending, over atomic.Bool
}

// Signal sends a signal to the command. SIGTERM and SIGKILL also go to the processes that it has started.
func (t *Task) Signal(signal syscall.Signal) {
	if t.over.Load() {
		return
	}
	var others []int
	if signal == syscall.SIGTERM || signal == syscall.SIGKILL {
		t.ending.Store(true)
		others = t.others()
	}
	_ = t.Cmd.Process.Signal(signal) // any of them may have just exited
	for _, pid := range others {
		_ = syscall.Kill(pid, signal)
	}
}

// Wait returns how the command has ended. If it was told to end, Wait gives its other processes a grace period, and
// then kills them.
func (t *Task) Wait() Exit {
	_ = t.Cmd.Wait() // ProcessState has the outcome
	if t.ending.Load() {
		for deadline := time.Now().Add(job.DefaultGrace); len(t.others()) > 0 && time.Now().Before(deadline); {
			time.Sleep(50 * time.Millisecond)
		}
		t.Signal(syscall.SIGKILL)
	}
	t.over.Store(true)
	return ExitOf(t.Cmd.ProcessState)
}

// others lists the task's processes apart from the command itself. The variable finds those whose parent has gone.
func (t *Task) others() (pids []int) {
	mark, marked := environ.Env(t.Cmd.Env).Lookup(environ.TaskVariable)
	if !marked {
		return nil
	}
	found := proc.Carrying(environ.TaskVariable + "=" + mark)
	if t.Cmd.Process.Signal(syscall.Signal(0)) == nil { // it may have cleared its environment
		found = append(found, proc.Tree(t.Cmd.Process.Pid)...)
	}
	seen := map[int]bool{t.Cmd.Process.Pid: true}
	for _, p := range found {
		if !seen[p.PID] && !p.Zombie {
			seen[p.PID], pids = true, append(pids, p.PID)
		}
	}
	return pids
}
