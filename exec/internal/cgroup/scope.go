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

// systemdTimeout bounds the wait for systemd.
const systemdTimeout = 10 * time.Second

// Scope is a unit of the user's systemd that holds this process and its jobs' groups. systemd deletes the scope
// once it is empty.
type Scope struct {
	Dir   string
	spare *Group // an empty group that can be reused, or nil
	made  int    // how many groups have been created
}

// ownPath returns this process's cgroup, or "" on a system that does not use cgroup v2.
func ownPath() string {
	data, _ := os.ReadFile("/proc/self/cgroup")
	if path, unified := strings.CutPrefix(string(data), "0::"); unified {
		return strings.TrimSpace(path)
	}
	return ""
}

// Available reports whether Enter may work. It is false outside the user's own logins and services, so that no job
// escapes the limits of a container or a Slurm allocation.
func Available() bool {
	slice := fmt.Sprintf("/user.slice/user-%d.slice/", os.Getuid())
	if !strings.HasPrefix(ownPath(), slice) {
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
	ctx, cancel := context.WithTimeout(context.Background(), systemdTimeout)
	defer cancel()
	// Only memory is delegated. With the cpu controller, every job would get an equal share, whatever its --cpus.
	cmd := exec.CommandContext(ctx, "busctl", "--user", "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
		"org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", "5",
		"Description", "s", "hecate's job", "PIDs", "au", "1", pid, "DelegateControllers", "as", "1", "memory",
		"TasksMax", "t", strconv.FormatUint(math.MaxUint64, 10), "CollectMode", "s", "inactive-or-failed", "0")
	cmd.Env = append(os.Environ(), "XDG_RUNTIME_DIR=/run/user/"+strconv.Itoa(os.Getuid()))
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("busctl: %s", cmp.Or(text.LastLine(string(out)), err.Error()))
	}
	for filepath.Base(ownPath()) != unit {
		if ctx.Err() != nil {
			return nil, errors.New("systemd did not start " + unit)
		}
		time.Sleep(time.Millisecond)
	}
	// A cgroup that enables controllers for its children cannot hold processes, so this process moves to a child.
	s := &Scope{Dir: filepath.Join(mount, ownPath())}
	keeper := filepath.Join(s.Dir, "keeper")
	if err := os.Mkdir(keeper, 0o755); err != nil {
		return nil, err
	}
	if err := write(keeper, "cgroup.procs", pid); err != nil {
		return nil, err
	}
	if err := write(s.Dir, "cgroup.subtree_control", "+memory"); err != nil {
		return nil, err
	}
	return s, nil
}

// Kill ends every process in a scope or a group, even those that are forking.
func Kill(dir string) { _ = write(dir, "cgroup.kill", "1") } // an empty scope is already gone

func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}
