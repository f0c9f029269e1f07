// Package cgroup gives a keeper's jobs a cgroup v2 of their own, where the user's systemd delegates one.
package cgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
)

const mount = "/sys/fs/cgroup"

// patience bounds the wait for systemd.
const patience = 10 * time.Second

// Scope is a unit of the user's systemd that holds this process, with its jobs' groups beside it.
// systemd deletes it once it is empty.
type Scope struct {
	Dir string
	// spare is a group that can be used again.
	spare *Group
	made  int
}

// own returns this process's cgroup, or "" on a system that does not use v2.
func own() string {
	data, _ := os.ReadFile("/proc/self/cgroup")
	if path, unified := strings.CutPrefix(string(data), "0::"); unified {
		return strings.TrimSpace(path)
	}
	return ""
}

// Available reports whether Enter may work. It is false outside the user's own logins and services, so that
// no job leaves the limits of a container or of a Slurm allocation.
func Available() bool {
	slice := fmt.Sprintf("/user.slice/user-%d.slice/", os.Getuid())
	if !strings.HasPrefix(own(), slice) {
		return false
	}
	manager := filepath.Join(mount, slice, fmt.Sprintf("user@%d.service", os.Getuid()))
	controllers, _ := os.ReadFile(filepath.Join(manager, "cgroup.controllers"))
	_, err := os.Stat(filepath.Join(manager, "cgroup.kill")) // since Linux 5.14
	return err == nil && slices.Contains(strings.Fields(string(controllers)), "memory")
}

// Enter moves this process into a new scope.
func Enter(name string) (*Scope, error) {
	unit, pid := name+".scope", strconv.Itoa(os.Getpid())
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// Only memory is delegated. With cpu, the kernel would share cores by job, whatever each had asked for.
	cmd := exec.CommandContext(ctx, "busctl", "--user", "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
		"org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", "5",
		"Description", "s", "hecate's job", "PIDs", "au", "1", pid, "DelegateControllers", "as", "1", "memory",
		"TasksMax", "t", strconv.FormatUint(math.MaxUint64, 10), "CollectMode", "s", "inactive-or-failed", "0")
	cmd.Env = append(os.Environ(), "XDG_RUNTIME_DIR=/run/user/"+strconv.Itoa(os.Getuid()))
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("busctl: %s", cmp.Or(text.LastLine(string(out)), err.Error()))
	}
	for ; filepath.Base(own()) != unit; time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			return nil, errors.New("systemd did not start " + unit)
		}
	}
	// A group with controllers for its children may hold no process itself.
	s := &Scope{Dir: filepath.Join(mount, own())}
	keeper := filepath.Join(s.Dir, "keeper")
	if err := cmp.Or(os.Mkdir(keeper, 0o755), write(keeper, "cgroup.procs", pid), write(s.Dir, "cgroup.subtree_control", "+memory")); err != nil {
		return nil, err
	}
	return s, nil
}

// Kill ends every process in a scope or a group, even those that are forking.
func Kill(dir string) { _ = write(dir, "cgroup.kill", "1") } // it is gone if it was empty

func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}
