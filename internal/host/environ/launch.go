package environ

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Go cannot set limits between fork and exec, and a shell in between would drop exported functions. So this
// program starts itself with the limits and the command's path in this variable, sets them, and becomes the command.
const launchVariable = "HECATE_LAUNCH"

// Wrap returns what to execute in place of a program, with the same arguments, so that it gets t's limits and
// niceness. The umask is the caller's to set. It returns its own arguments if there is nothing to change, or if t is nil.
func (t *Traits) Wrap(program string, env []string) (string, []string) {
	if t == nil || t.Limits == nil || t.Nice <= OwnTraits().Nice && maps.Equal(t.Limits, OwnTraits().Limits) {
		return program, env
	}
	self, err := os.Executable()
	if err != nil {
		return program, env
	}
	words, _ := json.Marshal(Traits{Nice: t.Nice, Limits: t.Limits})
	return self, append(slices.Clip(env), launchVariable+"="+string(words)+"\n"+program)
}

// Launch becomes the command that Wrap named, if that is why this process was started. main must call it first.
func Launch() {
	value, asked := os.LookupEnv(launchVariable)
	if !asked {
		return
	}
	var t Traits
	words, program, _ := strings.Cut(value, "\n")
	err := cmp.Or(json.Unmarshal([]byte(words), &t), os.Unsetenv(launchVariable))
	if err == nil {
		t.adopt()
		err = Exec(program, os.Args, func(program string, argv []string) error { return syscall.Exec(program, argv, os.Environ()) })
	}
	fmt.Fprintf(os.Stderr, "hecate: %s: %v\n", os.Args[0], err)
	if errors.Is(err, os.ErrNotExist) {
		os.Exit(127)
	}
	os.Exit(126)
}

// adopt does as much as is allowed: only root may raise a hard limit, or lower niceness.
func (t Traits) adopt() {
	runtime.LockOSThread() // on Linux each thread has its own niceness
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, t.Nice)
	for name, wanted := range t.Limits {
		var own syscall.Rlimit
		if resource, known := resources[name]; known && syscall.Getrlimit(resource, &own) == nil {
			_ = syscall.Setrlimit(resource, &syscall.Rlimit{Cur: min(wanted.Soft, own.Max), Max: min(wanted.Hard, own.Max)})
		}
	}
}

// Exec starts a program by calling start. As a shell does, it gives a script that has no #! to sh.
func Exec(program string, argv []string, start func(program string, argv []string) error) error {
	err := start(program, argv)
	if errors.Is(err, syscall.ENOEXEC) {
		return start("/bin/sh", slices.Concat([]string{"sh", program}, argv[1:]))
	}
	return err
}
