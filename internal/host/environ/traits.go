package environ

import (
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// Traits are a process's umask, niceness and resource limits.
type Traits struct {
	Umask int `cbor:"Umask"`
	Nice  int `cbor:"Nice,omitempty"`
	// Limits is keyed by the names that sbatch's --propagate uses, such as NOFILE.
	Limits map[string]Limit `cbor:"Limits,omitempty"`
}

// Limit is a resource limit, in the system's units.
type Limit struct {
	Soft uint64 `cbor:"Soft"`
	Hard uint64 `cbor:"Hard"`
}

var resources = map[string]int{
	"AS":      unix.RLIMIT_AS,
	"CORE":    unix.RLIMIT_CORE,
	"CPU":     unix.RLIMIT_CPU,
	"DATA":    unix.RLIMIT_DATA,
	"FSIZE":   unix.RLIMIT_FSIZE,
	"MEMLOCK": unix.RLIMIT_MEMLOCK,
	"NOFILE":  unix.RLIMIT_NOFILE,
	"NPROC":   unix.RLIMIT_NPROC,
	"RSS":     unix.RLIMIT_RSS,
	"STACK":   unix.RLIMIT_STACK,
}

// OwnTraits returns the traits that this process was started with. Callers must not change them.
var OwnTraits = sync.OnceValue(func() Traits {
	t := Traits{Umask: 0o022, Limits: map[string]Limit{}}
	for name, resource := range resources {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			t.Limits[name] = Limit{limit.Cur, limit.Max}
		}
	}
	// Only a child can report these two: Go raises its own limit on files, and reading the umask also sets it.
	files := t.Limits["NOFILE"]
	out, _ := exec.Command("/bin/sh", "-c", "umask; ulimit -S -n").Output()
	_, _ = fmt.Sscanf(string(out), "%o\n%d", &t.Umask, &files.Soft)
	t.Limits["NOFILE"] = files
	t.Nice, _ = unix.Getpriority(unix.PRIO_PROCESS, 0)
	if runtime.GOOS == "linux" {
		t.Nice = 20 - t.Nice // Linux's system call returns 20 minus the niceness
	}
	return t
})

// With returns t with a submitter's umask and soft limits, as sbatch passes them on. submitter may be nil.
func (t Traits) With(submitter *Traits) Traits {
	if submitter == nil {
		return t
	}
	t.Umask = submitter.Umask
	t.Limits = maps.Clone(t.Limits)
	for name, wanted := range submitter.Limits {
		if own, known := t.Limits[name]; known {
			t.Limits[name] = Limit{Soft: min(wanted.Soft, own.Hard), Hard: own.Hard}
		}
	}
	return t
}
