// Package proc reads the process table.
package proc

import (
	"os"
	"slices"
	"strings"
	"time"
)

// Process is one process at one moment.
type Process struct {
	PID, Parent, Session int
	Name                 string
	// CPU is the processor time that the process has used. Reaped is the processor time of the children that it has
	// waited for, or zero if the system does not report that.
	CPU, Reaped time.Duration
	RSS         int64
	Zombie      bool
}

// Marked returns the live processes whose environment holds entry ("K=V"),
// together with their descendants and the rest of their sessions.
func Marked(entry string) []Process {
	all := All()
	sessions := map[int]bool{}
	for _, p := range all {
		if p.Session > 0 && slices.Contains(environ(p.PID), entry) {
			sessions[p.Session] = true
		}
	}
	return slices.DeleteFunc(withDescendants(all, func(p Process) bool { return sessions[p.Session] }),
		func(p Process) bool { return p.Zombie })
}

// Carrying returns the live processes whose environment holds entry ("K=V"), and their descendants.
func Carrying(entry string) []Process {
	carries := func(p Process) bool { return slices.Contains(environ(p.PID), entry) }
	return slices.DeleteFunc(withDescendants(All(), carries), func(p Process) bool { return p.Zombie })
}

// Machine identifies this host until it restarts. Containers share a boot, but not a hostname.
func Machine() string {
	name, _ := os.Hostname()
	return name + " " + BootID()
}

// StartedWith reports whether a process's program was started with a variable.
func StartedWith(pid int, name string) bool {
	return slices.ContainsFunc(environ(pid), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// AncestorHas reports whether a process that this one descends from was started with a variable.
func AncestorHas(name string) bool {
	for p, alive := Get(os.Getppid()); alive && p.PID > 1; p, alive = Get(p.Parent) {
		if StartedWith(p.PID, name) {
			return true
		}
	}
	return false
}

// withDescendants returns the processes for which isRoot is true, and their descendants.
func withDescendants(all []Process, isRoot func(Process) bool) []Process {
	var found []Process
	children := map[int][]Process{}
	for _, p := range all {
		if isRoot(p) {
			found = append(found, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
		delete(children, found[i].PID)
	}
	return found
}

// WithArgument returns, by PID, the command lines of the live processes that were given this argument.
func WithArgument(argument string) map[int][]string {
	found := map[int][]string{}
	for _, p := range All() {
		if words := arguments(p.PID); !p.Zombie && slices.Contains(words, argument) {
			found[p.PID] = words
		}
	}
	return found
}
