// Package environ handles what a process passes to its children: variables, shell functions, the umask, resource
// limits and niceness. It also reads these from a login shell.
package environ

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Env is a list of "NAME=value" entries, with each name once.
type Env []string

// Lookup returns a variable's value.
func (e Env) Lookup(name string) (string, bool) {
	for _, entry := range e {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// With returns a copy with the entries added. They replace entries of the same name.
func (e Env) With(entries ...string) Env {
	env := append(make(Env, 0, len(e)+len(entries)), e...)
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		prefix := name + "="
		if i := slices.IndexFunc(env, func(old string) bool { return strings.HasPrefix(old, prefix) }); i >= 0 {
			env[i] = entry
		} else {
			env = append(env, entry)
		}
	}
	return env
}

// Without returns a copy without the variables that match a pattern: a name, or a prefix and a star, as in "SSH_*".
func (e Env) Without(patterns ...string) Env { return e.filter(patterns, false) }

// Only returns a copy with only the variables that match a pattern. Patterns work as in Without.
func (e Env) Only(patterns ...string) Env { return e.filter(patterns, true) }

func (e Env) filter(patterns []string, keep bool) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		matches := slices.ContainsFunc(patterns, func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, "*")
			return name == pattern || wild && strings.HasPrefix(name, prefix)
		})
		return matches != keep
	})
}

// LookPath finds a program as a shell in dir would. A name with a slash is returned unchecked.
func (e Env) LookPath(name, dir string) (string, bool) {
	if strings.Contains(name, "/") {
		return name, true
	}
	for _, entry := range filepath.SplitList(e.Get("PATH")) {
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(dir, entry)
		}
		path := filepath.Join(entry, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && unix.Access(path, unix.X_OK) == nil {
			return path, true
		}
	}
	return "", false
}

// Have reports which of the programs exist and are executable.
func (e Env) Have(programs []string) map[string]bool {
	found := map[string]bool{}
	for _, name := range programs {
		path, ok := e.LookPath(name, "/")
		found[name] = ok && unix.Access(path, unix.X_OK) == nil
	}
	return found
}

// OtherDirs are where package managers put programs that a login may not have on its PATH.
var OtherDirs = []string{
	"/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin", "/home/linuxbrew/.linuxbrew/bin",
	"~/.linuxbrew/bin", "~/.nix-profile/bin", "~/.local/bin",
}

// Find looks for a program that hecate itself needs, on the PATH and then in OtherDirs.
func (e Env) Find(name string) (string, bool) {
	path := e.Get("PATH")
	for _, dir := range OtherDirs {
		path += ":" + expandHome(dir, e.Get("HOME"))
	}
	return e.With("PATH="+path).LookPath(name, "/")
}

// ExpandHome replaces a leading "~" that stands for this user's home directory, as a shell does.
func ExpandHome(path string) string { return expandHome(path, os.Getenv("HOME")) }

func expandHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[1:])
	}
	return path
}

// NotFound returns the message for a program that Find did not find. It lists where Find looked.
func NotFound(name string) string {
	return name + " is not on the login PATH, nor in " + strings.Join(OtherDirs, ", ")
}
