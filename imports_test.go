package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// purePackages make decisions, which must be repeatable. So they do no I/O, and use no clock and no random numbers.
var purePackages = []string{
	"route", "tiering", "ui/internal/draw",
	"internal/capacity", "internal/coordinator/scheduler", "internal/coordinator/state",
	"internal/health/checks", "internal/health/findings", "internal/share",
}

// publicPackages are the only packages outside an internal directory. "hecate" is the main package.
var publicPackages = []string{"hecate", "ui", "discovery", "profile", "tiering", "route", "exec"}

// listPackages runs `go list` with a template, and returns the words of its output for each package. The keys are
// paths within the module.
func listPackages(t *testing.T, template string) map[string][]string {
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}} "+template, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		all[strings.TrimPrefix(words[0], "hecate/")] = words[1:]
	}
	return all
}

func TestImportRules(t *testing.T) {
	direct, transitive := listPackages(t, `{{join .Imports " "}}`), listPackages(t, `{{join .Deps " "}}`)
	const state, store = "hecate/internal/coordinator/state", "hecate/internal/coordinator/store"
	for _, rule := range []struct {
		why              string
		imports          map[string][]string
		packages, banned []string
	}{
		{
			why: "its decisions must be repeatable", imports: direct, packages: purePackages,
			banned: []string{"os", "os/exec", "net", "syscall", "log/slog", "math/rand", "math/rand/v2", "database/sql"},
		},
		{
			why: "a client knows the daemons only by their protocol", imports: transitive,
			packages: []string{"ui", "internal/client", "internal/cli/doctor"},
			banned:   []string{"hecate/internal/coordinator", "hecate/internal/agent", state, store},
		},
		{
			why: "a daemon does not depend on its clients", imports: transitive,
			packages: []string{"internal/coordinator", "internal/agent"},
			banned:   []string{"hecate/ui", "hecate/internal/cli", "hecate/internal/client"},
		},
		{
			why: "the agent does not depend on the coordinator's state", imports: transitive,
			packages: []string{"internal/agent"}, banned: []string{state, store},
		},
		{
			why: "that would slow the start of every command", imports: transitive,
			packages: []string{"hecate"}, banned: []string{"net/http", "testing"},
		},
	} {
		for _, name := range rule.packages {
			if len(rule.imports[name]) == 0 {
				t.Errorf("there is a rule for %s, which does not exist", name)
			}
			for _, banned := range rule.banned {
				if slices.Contains(rule.imports[name], banned) {
					t.Errorf("%s must not import %s: %s", name, banned, rule.why)
				}
			}
		}
	}
	for _, name := range transitive["internal/job"] {
		if strings.HasPrefix(name, "hecate/") {
			t.Errorf("internal/job must not import %s: it holds the basic types that other packages share", name)
		}
	}
}

func TestPurePackagesReadNoClock(t *testing.T) {
	clock := regexp.MustCompile(`\btime\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)\(`)
	for _, dir := range purePackages {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := os.ReadFile(path)
			if call := clock.Find(source); call != nil {
				t.Errorf("%s calls %s", path, call)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestLayout(t *testing.T) {
	for name, comment := range listPackages(t, "{{.Doc}}") {
		if len(comment) == 0 {
			t.Errorf("%s has no package comment", name)
		}
		top, below, _ := strings.Cut(name, "/")
		isPublic := slices.Contains(publicPackages, top)
		if top != "internal" && (!isPublic || below != "" && !strings.HasPrefix(below, "internal/")) {
			t.Errorf("%s can be imported by other modules, which would freeze its API; move it under internal/", name)
		}
	}
}
