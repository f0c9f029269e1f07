package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// What decides must be repeatable, so it does no I/O; and a client knows the daemons only by their protocol.
func TestImportRules(t *testing.T) {
	impure := []string{"os", "os/exec", "net", "syscall", "log/slog", "math/rand", "math/rand/v2", "database/sql"}
	daemons := []string{"hecate/internal/coordinator", "hecate/internal/agent", "hecate/internal/swarm", "hecate/internal/store"}
	banned := map[string][]string{
		"hecate/route": impure, "hecate/tiering": impure, "hecate/internal/schedule": impure, "hecate/internal/swarm": impure,
		"hecate/internal/check": impure, "hecate/internal/triage": impure, "hecate/internal/capacity": impure, "hecate/internal/queueing": impure,
		"hecate/ui": daemons, "hecate/internal/client": daemons,
	}
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		for _, imported := range words[1:] {
			if slices.Contains(banned[words[0]], imported) {
				t.Errorf("%s imports %s", words[0], imported)
			}
		}
		delete(banned, words[0])
	}
	if len(banned) > 0 {
		t.Errorf("there are rules for packages that do not exist: %v", banned)
	}
}
