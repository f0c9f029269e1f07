package agent

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"hecate/internal/host/environ"
)

// TestMain lets the test binary stand in for `hecate environ`.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "environ" {
		_ = environ.Print(os.Stdout)
		return
	}
	m.Run()
}

func TestOnlyATaskMayMissARecentEditOfAnRCFile(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SHELL", "/bin/sh")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	l := &login{binary: self}
	for _, step := range []struct {
		value  string
		isTask bool
		want   string
	}{{"old", false, "old"}, {"newer", true, "old"}, {"newer", false, "newer"}} {
		if err := os.WriteFile(filepath.Join(home, ".profile"), []byte("export A="+step.value), 0o600); err != nil {
			t.Fatal(err)
		}
		l.checkedAt = time.Now() // however slowly the test runs
		if got := l.forAttempt(t.Context(), step.isTask).Env.Get("A"); got != step.want {
			t.Errorf("%+v: got %q", step, got)
		}
	}
}
