//go:build linux

package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
)

// expect checks a command's exit code, and that its stdout or stderr contains each of the phrases.
func expect(t *testing.T, result testnet.Result, code int, phrases ...string) {
	t.Helper()
	if result.Code != code {
		t.Errorf("want exit %d, got %s", code, result)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.Stdout+result.Stderr, phrase) {
			t.Errorf("want %q in the output, got %s", phrase, result)
		}
	}
}

// expectOutput runs a line and compares its whole stdout, with each run of white space folded into one space. It
// ignores the exit code.
func expectOutput(t *testing.T, h *testnet.Host, line, want string) {
	t.Helper()
	if result := h.Try(line); foldSpace(result.Stdout) != want {
		t.Errorf("%s\nwant %q, got %s", line, want, result)
	}
}

func foldSpace(s string) string { return strings.Join(strings.Fields(s), " ") }

// jobJSON has the fields that tests read from the JSON of a job or a task.
type jobJSON struct {
	ID, Name       string
	State, Reason  string
	Node           *string
	ExitCode       *int `json:"exit_code"`
	Attempt        int
	Tasks          map[string]int
	Notes          []string
	ResultsWaiting bool `json:"results_waiting"`
}

func (j jobJSON) exitedWith(code int) bool { return j.ExitCode != nil && *j.ExitCode == code }

func decode[T any](t *testing.T, data string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(data), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, data)
	}
	return value
}

// runLocally runs a command on this machine, outside the LAN, and fails the test if the command fails.
func runLocally(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}
