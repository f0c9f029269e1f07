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
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// LaunchVariable holds limits and a command's path. Go cannot set limits between fork and exec, and a shell in between
// would drop exported functions. So this program starts itself with it, sets the limits, and executes the command.
const LaunchVariable = "HECATE_LAUNCH"

// TaskPID is an entry that becomes the command's own process id, if the command is started through Wrap.
const TaskPID = "SLURM_TASK_PID=own"

// TaskVariable has another value for each task of srun. It shows which processes belong to that task.
const TaskVariable = "HECATE_STEP_TASK"

// NeedsLauncher reports whether a command must be started through Wrap: t is not yet in effect, or env has TaskPID.
// t may be nil.
func (t *Traits) NeedsLauncher(env []string) bool {
	inEffect := t == nil || t.Limits == nil || t.Nice <= OwnTraits().Nice && maps.Equal(t.Limits, OwnTraits().Limits)
	return !inEffect || slices.Contains(env, TaskPID)
}

// Wrap returns a program and an environment that run the given program with t's limits and niceness. The arguments
// stay the same, and the caller must set the umask. Wrap changes nothing unless NeedsLauncher is true.
func (t *Traits) Wrap(program string, env []string) (string, []string) {
	if !t.NeedsLauncher(env) {
		return program, env
	}
	t = cmp.Or(t, &Traits{})
	self, err := os.Executable()
	if err != nil {
		return program, env
	}
	encoded, _ := json.Marshal(Traits{Nice: t.Nice, Limits: t.Limits})
	return self, append(slices.Clip(env), LaunchVariable+"="+string(encoded)+"\n"+program)
}

// Launch executes the command that Wrap named, if this process was started for that, and otherwise returns.
// main must call it first.
func Launch() {
	value, asked := os.LookupEnv(LaunchVariable)
	if !asked {
		return
	}
	err := launch(value)
	fmt.Fprintf(os.Stderr, "hecate: %s: %v\n", os.Args[0], err)
	if errors.Is(err, os.ErrNotExist) {
		os.Exit(127)
	}
	os.Exit(126)
}

// launch carries out a value of LaunchVariable. It returns only if it fails.
func launch(value string) error {
	var t Traits
	encoded, program, _ := strings.Cut(value, "\n")
	if err := json.Unmarshal([]byte(encoded), &t); err != nil {
		return err
	}
	if err := os.Unsetenv(LaunchVariable); err != nil {
		return err
	}
	if t.Limits != nil {
		t.apply()
	}
	if name, own, _ := strings.Cut(TaskPID, "="); os.Getenv(name) == own {
		_ = os.Setenv(name, strconv.Itoa(os.Getpid())) // it cannot fail for this name
	}
	return Exec(program, os.Args, func(program string, argv []string) error {
		return syscall.Exec(program, argv, os.Environ())
	})
}

// apply sets this process's limits and niceness as far as it may: only root can raise a hard limit or lower niceness.
func (t Traits) apply() {
	runtime.LockOSThread() // on Linux each thread has its own niceness
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, t.Nice)
	for name, wanted := range t.Limits {
		var own syscall.Rlimit
		if resource, known := resources[name]; known && syscall.Getrlimit(resource, &own) == nil {
			limit := syscall.Rlimit{Cur: min(wanted.Soft, own.Max), Max: min(wanted.Hard, own.Max)}
			_ = syscall.Setrlimit(resource, &limit)
		}
	}
}

// Exec starts a program by calling start. Like a shell, it runs a script that has no #! line with sh.
func Exec(program string, argv []string, start func(program string, argv []string) error) error {
	err := start(program, argv)
	if errors.Is(err, syscall.ENOEXEC) {
		return start("/bin/sh", slices.Concat([]string{"sh", program}, argv[1:]))
	}
	return err
}
