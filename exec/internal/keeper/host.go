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

// host describes the facilities that a keeper has for all its attempts.
type host struct {
	pane   *pane         // nil outside tmux
	scope  *cgroup.Scope // nil without a cgroup of its own
	adopts bool          // orphans become this process's children
}

// setUpHost prepares this process to be a keeper. name must be unique among keepers.
func setUpHost(name string, terminal bool) (h host) {
	if terminal {
		h.pane = &pane{}
	}
	if runtime.GOOS == "darwin" {
		_ = keepAwake() // jobs can run without it
	}
	if cgroup.Available() {
		err := holdLogin()
		if err == nil {
			h.scope, err = cgroup.Enter("hecate-" + name)
		}
		if err != nil && !terminal {
			log.Printf("memory will be sampled, as there is no cgroup: %v", err)
		}
	}
	h.adopts = proc.AdoptOrphans() // last, so that the helper processes above do not count as part of a job
	return h
}

// keepAwake stops a Mac from sleeping for idleness while this process lives.
func keepAwake() error { return detach(`caffeinate -i -w "$PPID" >/dev/null 2>&1 &`, nil) }

// holdLogin leaves a process in this login's session until the keeper exits. The keeper's new scope belongs to the
// user's systemd, which stops when the last session is empty, unless linger is enabled.
func holdLogin() error {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return err
	}
	unix.CloseOnExec(ends[1]) // stays open until this process exits, which ends cat
	in := os.NewFile(uintptr(ends[0]), "pipe")
	defer in.Close()
	unix.CloseOnExec(ends[0])
	return detach(`cat <&3 >/dev/null 2>&1 &`, []*os.File{in})
}

// detach runs a line of sh that leaves a process in the background.
func detach(line string, files []*os.File) error {
	cmd := exec.Command("/bin/sh", "-c", line)
	cmd.ExtraFiles = files
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Run()
}
