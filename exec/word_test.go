package exec_test

import (
	"os"
	osexec "os/exec"
	"path/filepath"
	"testing"

	"hecate/exec"
)

// withPrograms returns the spec of `sh -c word`, in a directory that has some programs and is on the PATH.
func (r *rig) withPrograms(word string) exec.Spec {
	spec := r.spec("sh", "-c", word)
	spec.Env = []string{"PATH=" + spec.WorkDir + ":/usr/bin:/bin"}
	for name, file := range map[string]struct {
		text string
		mode os.FileMode
	}{
		"tool":           {"#!/bin/sh\necho \"$0\" $#; exit 3\n", 0o700},
		"no-first-line":  {"echo \"$0\" $#; exit 4\n", 0o700},
		"no-interpreter": {"#!/no/such/shell\n", 0o700},
		"not-executable": {"#!/bin/sh\n", 0o600},
		"killed":         {"#!/bin/sh\nkill -TERM $$\n", 0o700},
		"pwd":            {"#!/bin/sh\necho not the builtin\n", 0o700},
		"done":           {"#!/bin/sh\necho not the keyword\n", 0o700},
		"A=b":            {"#!/bin/sh\necho not an assignment\n", 0o700},
		"too*":           {"#!/bin/sh\necho $#\n", 0o700},
		"-x":             {"#!/bin/sh\necho not an option\n", 0o700},
	} {
		if err := os.WriteFile(filepath.Join(spec.WorkDir, name), []byte(file.text), file.mode); err != nil {
			r.t.Fatal(err)
		}
	}
	return spec
}

func TestOneWordGivesWhatTheShellWould(t *testing.T) {
	r := newRig(t, "ssh")
	for _, word := range []string{
		"tool", "./tool", "no-first-line", "./no-first-line", "no-interpreter", "not-executable", "./not-executable",
		"missing", "./missing", "/tmp", "pwd", "done", "A=b", "too*", "-x", "",
	} {
		spec := r.withPrograms(word)
		shell := osexec.Command("sh", "-c", word)
		shell.Dir, shell.Env = spec.WorkDir, spec.Env
		want, _ := shell.CombinedOutput()
		result := r.run(spec)
		if got := r.output(spec); got != string(want) || result.Code != shell.ProcessState.ExitCode() || result.Note != "" {
			t.Errorf("%q: got %q and %+v, want %q and %v", word, got, result, want, shell.ProcessState)
		}
	}
}

func TestAPlainWordStartsNoShell(t *testing.T) {
	r := newRig(t, "ssh")
	spec := r.withPrograms("killed")
	spec.Env = []string{"PATH=" + spec.WorkDir} // it has no sh
	if result := r.run(spec); result.Code != 143 || result.Signal != "SIGTERM" {
		t.Errorf("got %+v", result)
	}
}
