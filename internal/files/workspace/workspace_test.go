package workspace

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
)

// fixture is a Manager for which the test decides which owners are busy or owed.
type fixture struct {
	*Manager
	t             *testing.T
	running, owed map[string]bool
}

func (b fixture) Busy(owner string) bool { return b.running[owner] }
func (b fixture) Owed(owner string) bool { return b.owed[owner] }

func newFixture(t *testing.T) fixture {
	b := fixture{t: t, running: map[string]bool{}, owed: map[string]bool{}}
	b.Manager = New(statedir.Dir{Machine: t.TempDir()}, blob.Store{Dir: t.TempDir()}, b)
	return b
}

func (b fixture) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// tree stores a snapshot of files, given as "path=content" from the oldest to the newest.
func (b fixture) tree(files ...string) blob.Blob {
	batch, err := b.cache.NewBatch("")
	b.must(err)
	var entries []blob.Entry
	for i, file := range files {
		path, data, _ := strings.Cut(file, "=")
		content, err := batch.Add(strings.NewReader(data))
		b.must(err)
		entries = append(entries, blob.Entry{Path: path, Mode: 0o644, Blob: content, Modified: int64(i + 1)})
	}
	slices.SortFunc(entries, func(x, y blob.Entry) int { return strings.Compare(x.Path, y.Path) })
	tree, err := batch.AddManifest(entries)
	b.must(errors.Join(err, batch.Commit()))
	return tree
}

// run runs a line of sh as a job of one project, and returns its output.
func (b fixture) run(plan Plan, line string) string {
	b.t.Helper()
	if plan.Site == "" {
		plan.Project = "p"
	}
	dir, err := b.Prepare(plan)
	b.must(err)
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = dir
	out, _ := cmd.CombinedOutput()
	return strings.Join(strings.Fields(string(out)), " ")
}

func (b fixture) check(got, want string) {
	b.t.Helper()
	if got != want {
		b.t.Errorf("got %q, want %q", got, want)
	}
}

func (b fixture) listed(owner string, patterns ...string) string {
	var paths []string
	for _, file := range b.List(owner, patterns) {
		paths = append(paths, file.Path)
	}
	return strings.Join(paths, " ")
}

// start prepares a job of one project, which writes a file named after it.
func (b fixture) start(owner string) (dir string) {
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

func (b fixture) expect(owner string, kept bool) {
	b.t.Helper()
	if files := b.List(owner, nil); kept && (len(files) != 1 || files[0].Path != owner) || !kept && len(files) > 0 {
		b.t.Errorf("%s has %v", owner, files)
	}
}

func TestAWorkspaceHasOneJobAtATime(t *testing.T) {
	b := newFixture(t)
	first, second := b.start("a"), b.start("b")
	b.running["a"] = false
	if third := b.start("c"); first == second || third != first {
		t.Errorf("got %s, %s and %s", first, second, third)
	}
	for _, owner := range []string{"a", "b", "c"} {
		b.expect(owner, true)
	}
}

func TestSizeLimitsSpareUnfetchedResultsAndRunningJobs(t *testing.T) {
	b := newFixture(t)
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

func TestOwedResultsSurviveEveryCleanUp(t *testing.T) {
	b := newFixture(t)
	b.start("a")
	b.running["a"], b.owed["a"] = false, true
	b.Sweep(Limits{})
	b.Discard("a")
	b.expect("a", true)
	b.owed["a"] = false
	b.Discard("a")
	b.expect("a", false)
}

func TestASweepReportsOnlyWhatItFreed(t *testing.T) {
	b := newFixture(t)
	outside := filepath.Join(t.TempDir(), "linked")
	b.run(Plan{Owner: "a", Keep: []string{"target"}}, `head -c 3000000 /dev/urandom >unfetched
		mkdir target; cd target
		head -c 1000000 /dev/urandom >one; ln one same; truncate -s 1G sparse
		head -c 3000000 /dev/urandom >shared; ln shared `+outside)
	if freed := b.Sweep(Limits{Unfetched: time.Hour}); freed < 1_000_000 || freed > 1_200_000 {
		t.Errorf("it says that it freed %d bytes", freed)
	}
	b.check(b.listed("a"), "unfetched")
}

func TestOnlyWhatAJobWroteIsItsResult(t *testing.T) {
	for name, plan := range map[string]Plan{"kept": {Keep: []string{"target"}}, "site": {Site: t.TempDir()}} {
		t.Run(name, func(t *testing.T) {
			b := newFixture(t)
			plan.Out = []string{"target/**"}
			plan.Owner = "first"
			b.run(plan, "mkdir target; echo 1 >target/app; echo 1 >target/lib")
			plan.Owner = "failed"
			b.run(plan, "false")
			b.check(b.listed("failed", plan.Out...), "")
			plan.Owner = "rebuilt"
			b.run(plan, "echo 2 >target/app; touch -t 200001010000 target/unpacked")
			b.check(b.listed("rebuilt", plan.Out...), "target/app target/unpacked")
		})
	}
}

func TestAKeptDirectoryIsOnlyInTheTreesOfJobsThatKeepIt(t *testing.T) {
	b := newFixture(t)
	const listFiles = "find . -type f | LC_ALL=C sort"
	tree := b.tree("ck/README=x")
	with := func(owner string, keep ...string) Plan {
		return Plan{Owner: owner, Tree: tree, Keep: append(keep, "target")}
	}
	b.run(with("1", "ck", "a/b"), "mkdir -p target a/b sub/ck; touch target/t a/b/f ck/90 sub/ck/91")
	b.check(b.run(with("2"), listFiles+"; touch ck/other"), "./ck/README ./target/t")
	b.check(b.run(with("3", "ck"), listFiles), "./ck/90 ./ck/README ./sub/ck/91 ./target/t")
	b.check(b.run(with("4", "a/b"), listFiles), "./a/b/f ./ck/README ./target/t")
	b.check(b.listed("2"), "ck/other")
}

func TestAKeptFileReturnsAfterASnapshotShadowedIt(t *testing.T) {
	b := newFixture(t)
	keep, elsewhere := []string{".venv", "node_modules"}, t.TempDir()
	b.run(Plan{Owner: "1", Keep: keep}, `mkdir -p .venv/bin; echo node >.venv/bin/python
		ln -s `+elsewhere+` node_modules; echo node >node_modules/m`)
	const both = "cat .venv/bin/python node_modules/m"
	sent := b.tree(".venv/bin/python=desk\n", "node_modules/m=desk\n")
	b.check(b.run(Plan{Owner: "2", Keep: keep, Tree: sent}, both), "desk desk")
	b.check(b.run(Plan{Owner: "3", Keep: keep, Tree: sent}, both), "desk desk")
	b.check(b.run(Plan{Owner: "4", Keep: keep}, both), "node node")
}

func TestFilesKeepTheOrderOfTheirTimes(t *testing.T) {
	b := newFixture(t)
	const oldestFirst = "ls -tr"
	plan := func(owner string, files ...string) Plan { return Plan{Owner: owner, Tree: b.tree(files...)} }
	b.check(b.run(plan("1", "z=1", "source=1", "generated=1"), oldestFirst), "z source generated")
	stamp := func() int64 { return blob.Lstat(filepath.Join(b.workspacesDir, "p-1", treeDir, "z")).Modified }
	before := stamp()
	b.check(b.run(plan("2", "z=1", "source=2", "generated=1"), oldestFirst), "z source generated")
	b.check(b.run(plan("3", "z=1", "generated=1", "source=2"), oldestFirst+"; echo >generated"), "z generated source")
	b.check(b.run(plan("4", "z=1", "generated=1", "source=2"), oldestFirst), "z generated source")
	if stamp() != before {
		t.Error("a file that did not change got a new time")
	}
}
