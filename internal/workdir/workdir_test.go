package workdir

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"hecate/internal/content"
	"hecate/internal/home"
	"hecate/internal/retention"
)

// bench is a manager whose owners are busy until they are told not to be.
type bench struct {
	*Manager
	t       *testing.T
	running map[string]bool
}

func newBench(t *testing.T) bench {
	running := map[string]bool{}
	return bench{New(home.Dir{Machine: t.TempDir()}, content.Store{}, func(owner string) bool { return running[owner] }), t, running}
}

// start prepares a job of one project, which writes a file named after it.
func (b bench) start(owner string) (dir string) {
	b.running[owner] = true
	dir, err := b.Prepare(Plan{Owner: owner, Project: "p"})
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, owner), []byte("result"), 0o600)
	}
	if err != nil {
		b.t.Fatal(err)
	}
	return dir
}

func (b bench) expect(owner string, kept bool) {
	b.t.Helper()
	if files := b.List(owner, nil); kept && (len(files) != 1 || files[0].Path != owner) || !kept && len(files) > 0 {
		b.t.Errorf("%s has %v", owner, files)
	}
}

func TestAWorkspaceHasOneJobAtATime(t *testing.T) {
	b := newBench(t)
	first, second := b.start("a"), b.start("b")
	b.running["a"] = false
	if third := b.start("c"); first == second || third != first {
		t.Errorf("got %s, %s and %s", first, second, third)
	}
	for _, owner := range []string{"a", "b", "c"} {
		b.expect(owner, true)
	}
}

func TestNoSizeLimitTakesUnfetchedResultsOrARunningJobs(t *testing.T) {
	b := newBench(t)
	for _, owner := range []string{"fetched", "unfetched", "running"} {
		b.start(owner)
		b.running[owner] = owner == "running"
	}
	if err := b.Fetched("fetched", b.List("fetched", nil), true); err != nil {
		t.Fatal(err)
	}
	full := retention.Policy{Age: time.Hour}
	b.Sweep(Limits{Workspaces: full, Fetched: full, Unfetched: time.Hour})
	b.expect("fetched", false)
	b.expect("unfetched", true)
	b.Sweep(Limits{})
	b.expect("unfetched", false)
	b.expect("running", true)
}
