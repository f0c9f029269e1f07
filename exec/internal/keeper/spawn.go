package keeper

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"hecate/exec/internal/cgroup"
	"hecate/internal/host/environ"
	"hecate/internal/software/container"
)

var errNotFound = errors.New("command not found on the job's PATH, which is the node's login PATH unless you set it")

// command is a process to start in an attempt's directory and environment.
type command struct {
	argv []string
	// files are its stdin, stdout and stderr. term is their type if they are a terminal, and otherwise empty.
	files [3]uintptr
	term  string
	guest bool
}

// spawn starts a command as the leader of a new session, and returns its process id. group may be nil.
func spawn(spec Spec, c command, group *cgroup.Group) (int, error) {
	if len(c.argv) == 0 {
		return 0, errors.New("the job has no command")
	}
	pid, err := forkExec(spec, c, group)
	if err == nil {
		return pid, nil
	}
	if err := checkWorkDir(spec); err != nil {
		return 0, err
	}
	return 0, fmt.Errorf("%s: %w", c.argv[0], err)
}

func forkExec(spec Spec, c command, group *cgroup.Group) (int, error) {
	env := environ.Env(spec.Env).With(spec.Mark(), "PWD="+spec.WorkDir)
	argv, terminal := c.argv, c.term != ""
	if terminal {
		env = env.With("TERM=" + c.term)
	}
	if spec.Container != nil {
		argv, env = spec.Container.Wrap(container.Command{
			Argv: argv, Env: env, Dir: spec.WorkDir, Input: spec.Input || c.guest, Terminal: terminal, Guest: c.guest,
		})
	}
	attr := &syscall.ProcAttr{
		Dir: spec.WorkDir, Env: env,
		Files: c.files[:],
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: terminal},
	}
	if group != nil {
		group.Attach(attr.Sys)
	}
	if pid, ok := startWithoutShell(argv, spec.Traits, attr); ok {
		return pid, nil
	}
	program, ok := env.LookPath(argv[0], spec.WorkDir)
	if !ok && argv[0] == "sh" { // a command line must work with any PATH
		program = "/bin/sh"
	} else if !ok {
		return 0, errNotFound
	}
	program, attr.Env = spec.Traits.Wrap(program, env)
	var pid int
	err := environ.Exec(program, argv, func(program string, argv []string) (err error) {
		pid, err = syscall.ForkExec(program, argv, attr)
		return err
	})
	return pid, err
}

// startWithoutShell starts the program of `sh -c WORD` directly, which halves the cost of a tiny task. If it reports
// false, nothing has run. The shell must then be started, so that every error is the shell's own.
func startWithoutShell(argv []string, traits *environ.Traits, attr *syscall.ProcAttr) (pid int, ok bool) {
	word, ok := plainWord(argv)
	if !ok || traits.NeedsLauncher(attr.Env) { // the launcher would report a failure in its own words
		return 0, false
	}
	program, ok := environ.Env(attr.Env).LookPath(word, attr.Dir)
	if !ok {
		return 0, false
	}
	pid, err := syscall.ForkExec(program, []string{word}, attr)
	return pid, err == nil
}

// startFailureCode follows the shell: 127 for not found, 126 for found but not runnable.
func startFailureCode(err error) int {
	if errors.Is(err, errNotFound) || errors.Is(err, os.ErrNotExist) {
		return 127
	}
	return 126
}
