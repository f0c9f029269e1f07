package keeper

import (
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"hecate/exec/internal/cgroup"
	"hecate/internal/host/proc"
)

// setting is what a keeper has around it, for all its attempts.
type setting struct {
	pane   *pane         // nil outside tmux
	scope  *cgroup.Scope // nil without a cgroup of its own
	adopts bool          // orphans become this process's children
}

// settle prepares this process to be a keeper. name is unique to it.
func settle(name string, terminal bool) (s setting) {
	if terminal {
		s.pane = &pane{}
	}
	if runtime.GOOS == "darwin" {
		_ = keepAwake() // jobs run all the same
	}
	if cgroup.Available() {
		err := holdLogin()
		if err == nil {
			s.scope, err = cgroup.Enter("hecate-" + name)
		}
		if err != nil && !terminal {
			log.Printf("memory will be sampled, as there is no cgroup: %v", err)
		}
	}
	s.adopts = proc.AdoptOrphans() // last, so that the helpers above are not taken for part of a job
	return s
}

// keepAwake stops a Mac from sleeping for idleness while this process lives.
func keepAwake() error { return detach(`caffeinate -i -w "$PPID" >/dev/null 2>&1 &`, nil) }

// holdLogin leaves a process in this login's session until this one exits. The scope that a keeper moves to
// belongs to the user's systemd, which without linger stops when the last session is empty.
func holdLogin() error {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return err
	}
	unix.CloseOnExec(ends[1]) // never closed: the exit of this process does that
	in := os.NewFile(uintptr(ends[0]), "pipe")
	defer in.Close()
	unix.CloseOnExec(ends[0])
	return detach(`cat <&3 >/dev/null 2>&1 &`, []*os.File{in})
}

// detach runs a line of sh that leaves a process in the background.
func detach(line string, files []*os.File) error {
	cmd := exec.Command("/bin/sh", "-c", line)
	cmd.ExtraFiles, cmd.SysProcAttr = files, &syscall.SysProcAttr{Setsid: true}
	return cmd.Run()
}
