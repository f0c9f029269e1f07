package keeper

import (
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"hecate/internal/host/environ"
	"hecate/internal/host/proc"
	"hecate/internal/job"
)

// audience returns the processes to warn, or to ask to end, and which of them leads. srun and a container's runtime are
// spared: they would repeat the signal, or take the image away from a command that is still saving its work.
func (t *tree) audience() (members []proc.Process, leader int) {
	if c := t.spec.Container; c != nil {
		if inside := proc.Carrying(c.Mark()); len(inside) > 0 {
			return inside, inside[0].PID
		}
	}
	members = append(descendants(), t.escaped()...)
	if t.spec.Steps {
		members = slices.DeleteFunc(members, func(p proc.Process) bool { return isSrun(p) && len(proc.Tree(p.PID)) > 1 })
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return members, t.leader
}

// send sends the signals, in order, once to each process.
func send(members []proc.Process, signals ...syscall.Signal) {
	sent := map[int]bool{}
	for _, p := range members {
		if sent[p.PID] {
			continue
		}
		sent[p.PID] = true
		for _, signal := range signals {
			_ = syscall.Kill(p.PID, signal) // it may have just exited
		}
	}
}

// warn sends a warning to the processes of its audience that handle it, and reports whether there were any. It would
// kill the others, such as the shell around a program.
func (t *tree) warn(w job.Warning) (heard bool) {
	members, leader := t.audience()
	signal, seen := unix.SignalNum("SIG"+w.Signal), map[int]bool{}
	for _, p := range members {
		addressed := !seen[p.PID] && (w.To == job.Everyone || (w.To == job.Leader) == (p.PID == leader))
		seen[p.PID] = true
		// Go's runtime handles every signal, so a process that has yet to become the command would swallow this one.
		addressed = addressed && !proc.StartedWith(p.PID, environ.LaunchVariable)
		if addressed && signal > 0 && proc.Handles(p.PID, signal) && syscall.Kill(p.PID, signal) == nil {
			heard = true
		}
	}
	return heard
}

// deliver sends a user's signal, with the audiences of Slurm's scancel.
func (t *tree) deliver(s job.Signal) {
	members, leader := t.audience()
	inStep := map[int]bool{}
	for _, p := range descendants() { // parents come first
		inStep[p.PID] = isSrun(p) || inStep[p.Parent] || proc.StartedWith(p.PID, environ.TaskVariable)
	}
	members = slices.DeleteFunc(members, func(p proc.Process) bool {
		// srun would repeat the signal to tasks on other nodes, which get it from their own keepers.
		return s.To == job.Leader && p.PID != leader || s.To == job.Children && (!inStep[p.PID] || isSrun(p))
	})
	if signal := unix.SignalNum("SIG" + s.Name); signal > 0 {
		send(members, signal)
	}
}
