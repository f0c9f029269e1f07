package keeper

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"hecate/exec/internal/cgroup"
	"hecate/internal/host/environ"
)

var errNotFound = errors.New("command not found on the node's login PATH")

// spawn starts the command as the leader of a new session, and returns its process id. group may be nil.
func spawn(spec Spec, s *streams, group *cgroup.Group) (int, error) {
	if len(spec.Argv) == 0 {
		return 0, errors.New("the job has no command")
	}
	pid, err := forkExec(spec, s, group)
	if err == nil {
		return pid, nil
	}
	if err := checkWorkDir(spec); err != nil {
		return 0, err
	}
	return 0, fmt.Errorf("%s: %w", spec.Argv[0], err)
}

func forkExec(spec Spec, s *streams, group *cgroup.Group) (int, error) {
	env := environ.Env(spec.Env).With(spec.Mark(), "PWD="+spec.WorkDir)
	if s.terminal {
		env = env.With("TERM=" + os.Getenv("TERM"))
	}
	program, ok := env.LookPath(spec.Argv[0], spec.WorkDir)
	if !ok {
		return 0, errNotFound
	}
	program, env = spec.Traits.Wrap(program, env)
	attr := &syscall.ProcAttr{
		Dir: spec.WorkDir, Env: env,
		Files: s.child[:],
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: s.terminal},
	}
	if group != nil {
		group.Attach(attr.Sys)
	}
	var pid int
	err := environ.Exec(program, spec.Argv, func(program string, argv []string) (err error) {
		pid, err = syscall.ForkExec(program, argv, attr)
		return err
	})
	return pid, err
}

// startFailureCode follows the shell: 127 for not found, 126 for found but not runnable.
func startFailureCode(err error) int {
	if errors.Is(err, errNotFound) || errors.Is(err, os.ErrNotExist) {
		return 127
	}
	return 126
}
