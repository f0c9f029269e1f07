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

// What decides must be repeatable, so it does no I/O and reads no clock.
var pure = strings.Fields("route tiering internal/coordinator/scheduler internal/coordinator/state internal/health/checks internal/health/findings internal/capacity internal/capacity ui/internal/draw")

// listPackages lists a template's words for each, by its path within the module.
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
	imports, reached := listPackages(t, `{{join .Imports " "}}`), listPackages(t, `{{join .Deps " "}}`)
	ban := func(all map[string][]string, banned string, names ...string) {
		for _, name := range names {
			if len(all[name]) == 0 {
				t.Errorf("there is a rule for %s, which does not exist", name)
			}
			for one := range strings.FieldsSeq(banned) {
				if slices.Contains(all[name], one) {
					t.Errorf("%s imports %s", name, one)
				}
			}
		}
	}
	ban(imports, "os os/exec net syscall log/slog math/rand math/rand/v2 database/sql", pure...)
	// A client knows the daemons only by their protocol, and they know nothing of it or of each other's state.
	ban(reached, "hecate/internal/coordinator hecate/internal/agent hecate/internal/coordinator/state hecate/internal/coordinator/store", "ui", "internal/client", "internal/cli/doctor")
	ban(reached, "hecate/ui hecate/internal/cli hecate/internal/client", "internal/coordinator", "internal/agent")
	ban(reached, "hecate/internal/coordinator/state hecate/internal/coordinator/store", "internal/agent")
	for _, name := range reached["internal/job"] {
		if strings.HasPrefix(name, "hecate/") {
			t.Errorf("internal/job is the shared vocabulary, but it imports %s", name)
		}
	}
	// These would slow the start of every command.
	ban(reached, "net/http testing", "hecate")
}

func TestPurePackagesReadNoClock(t *testing.T) {
	clock := regexp.MustCompile(`\btime\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)\(`)
	for _, dir := range pure {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // TestImportRules sees that it exists
			if source, _ := os.ReadFile(path); !strings.HasSuffix(path, "_test.go") && clock.Match(source) {
				t.Errorf("%s calls %s", path, clock.Find(source))
			}
			return nil
		})
	}
}

func TestLayout(t *testing.T) {
	for name, comment := range listPackages(t, "{{.Doc}}") {
		if top, below, _ := strings.Cut(name, "/"); len(comment) == 0 {
			t.Errorf("%s has no package comment", name)
		} else if top != "internal" && (!slices.Contains(strings.Fields("hecate ui discovery profile tiering route exec"), top) || below != "" && !strings.HasPrefix(below, "internal/")) {
			t.Errorf("%s could be imported, and so could never change", name)
		}
	}
}
