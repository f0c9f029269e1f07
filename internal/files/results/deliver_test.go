package results

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/wire"
)

// project is a directory that jobs are submitted from.
type project struct {
	t     *testing.T
	state statedir.Dir
	dir   string
	last  job.ID
}

func newProject(t *testing.T) *project {
	return &project{t: t, state: statedir.Dir{Machine: t.TempDir()}, dir: t.TempDir()}
}

func (d *project) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *project) path(name string) string { return filepath.Join(d.dir, name) }

// write gives a file the same old time whatever its content, so that only the content shows a change.
func (d *project) write(name, data string) {
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o777))
	d.must(os.WriteFile(d.path(name), []byte(data), 0o644))
	d.must(os.Chtimes(d.path(name), time.Time{}, time.Unix(1e9, 0)))
}

// submit returns a job on node a that asks for everything, and whose snapshot has these files.
func (d *project) submit(seen ...string) Job {
	LedgerOf(d.state, d.dir).Prune()
	d.last++
	j := Job{
		Origin:    Origin{Job: d.last, Stamp: job.Stamp(d.last), Attempt: 1, Node: "a"},
		Submitted: time.Now(), Out: []string{"."}, Snapshot: map[string]blob.Entry{},
	}
	for _, name := range seen {
		j.Snapshot[name] = describe(d.path(name), name, blob.Lstat(d.path(name)))
	}
	return j
}

func resultOf(name, data string) Result {
	stamp := blob.Stamp{Size: int64(len(data)), Mode: 0o644}
	r := Result{Name: name, Time: time.Now(), File: workspace.File{Path: name, Stamp: stamp}}
	r.Fetch = func(offset int64, to sparse.Sink) error {
		_, err := io.WriteString(to, data[offset:])
		return err
	}
	return r
}

func linkOf(name, target string) Result {
	return Result{Name: name, File: workspace.File{Path: name, Link: target}}
}

func (d *project) try(j Job, r Result) error {
	target, err := Open(d.state, d.dir, j)
	d.must(err)
	_, err = target.Put(r)
	return err
}

func (d *project) put(j Job, name, data string) {
	d.t.Helper()
	d.must(d.try(j, resultOf(name, data)))
}

// expect checks all files, given as "name=content".
func (d *project) expect(files ...string) {
	d.t.Helper()
	want, got := map[string]string{}, map[string]string{}
	for _, file := range files {
		name, data, _ := strings.Cut(file, "=")
		want[name] = data
	}
	d.must(fs.WalkDir(os.DirFS(d.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if data, unreadable := os.ReadFile(d.path(name)); unreadable == nil {
			got[name] = string(data)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		d.t.Errorf("got  %v\nwant %v", got, want)
	}
}

func attempt(j Job, number int, node string) Job {
	j.Attempt, j.Node = number, node
	return j
}

func TestTheDeliveryRule(t *testing.T) {
	for name, scenario := range map[string]func(*project){
		"two files of one attempt that get one name both stay": func(d *project) {
			j, above := d.submit(), resultOf("m", "above")
			above.Path = "../m"
			for range 2 {
				d.put(j, "m", "below")
				d.must(d.try(j, above))
				d.expect("m=below", "m.hecate-1-a=above")
			}
		},
		"a file that the job never saw stays": func(d *project) {
			d.write("r.csv", "mine")
			d.put(d.submit(), "r.csv", "job")
			d.expect("r.csv=mine", "r.hecate-1-a.csv=job")
		},
		"a file of the snapshot is replaced, even if it was saved again": func(d *project) {
			d.write("r", "old")
			j := d.submit("r")
			d.must(os.WriteFile(d.path("r"), []byte("old"), 0o644))
			d.put(j, "r", "job")
			d.expect("r=job")
		},
		"an edit that keeps size and time stays": func(d *project) {
			d.write("r", "old")
			j := d.submit("r")
			d.write("r", "new")
			d.put(j, "r", "job")
			d.expect("r=new", "r.hecate-1-a=job")
		},
		"a rerun refreshes its output, also after the directory was renamed": func(d *project) {
			d.put(d.submit(), "out/r", "one")
			d.must(os.Rename(d.dir, d.dir+"-renamed"))
			d.dir += "-renamed"
			d.put(d.submit(), "out/r", "two")
			d.expect("out/r=two")
		},
		"a result that was edited or made read-only stays": func(d *project) {
			j := d.submit()
			d.put(j, "edited", "one")
			d.put(j, "locked", "one")
			d.write("edited", "own")
			d.must(os.Chmod(d.path("locked"), 0o444))
			j = d.submit()
			d.put(j, "edited", "two")
			d.put(j, "locked", "two")
			d.expect("edited=own", "edited.hecate-2-a=two", "locked=one", "locked.hecate-2-a=two")
		},
		"a result that was saved elsewhere and is moved back stays": func(d *project) {
			d.put(d.submit(), "out/model", "best")
			d.must(os.Rename(d.path("out"), d.path("best")))
			j := d.submit()
			d.must(os.Rename(d.path("best"), d.path("out")))
			d.put(j, "out/model", "worse")
			d.expect("out/model=best", "out/model.hecate-2-a=worse")
		},
		"a symlink stays": func(d *project) {
			d.write("data", "rows")
			d.must(os.Symlink("data", d.path("r")))
			d.put(d.submit(), "r", "job")
			d.expect("data=rows", "r=rows", "r.hecate-1-a=job")
		},
		"without --out only what hecate delivered is replaced": func(d *project) {
			d.write("notes", "edit")
			for _, data := range []string{"edit", "two", "three"} {
				j := d.submit("notes")
				j.Out = nil
				d.put(j, "notes", data)
				d.put(j, "log", data)
			}
			d.expect("notes=edit", "notes.hecate-2-a=two", "notes.hecate-3-a=three", "log=three")
		},
		"if two jobs overlap, the later gets the name and both results stay": func(d *project) {
			first, second := d.submit(), d.submit()
			d.put(first, "x", "one")
			d.put(second, "x", "two")
			d.put(second, "y", "two")
			d.put(first, "y", "one")
			d.expect("x=two", "x.hecate-1-a=one", "y=two", "y.hecate-1-a=one")
		},
		"the latest attempt has the name": func(d *project) {
			j := d.submit()
			d.put(j, "r", "half")
			d.put(attempt(j, 3, "b"), "r", "whole")
			d.put(attempt(j, 2, "a"), "r", "most")
			d.expect("r=whole", "r.hecate-1.2-a=most")
		},
		"an array's earlier attempt is moved aside": func(d *project) {
			j := d.submit()
			j.Array = true
			d.put(j, "r", "nineteen tasks")
			d.put(attempt(j, 2, "b"), "r", "one task")
			d.expect("r=one task", "r.hecate-1-a=nineteen tasks")
		},
		"nodes that differ are kept side by side": func(d *project) {
			j := d.submit()
			for _, put := range [][2]string{{"a", "one"}, {"b", "one"}, {"c", "two"}, {"a", "newer"}, {"c", "newest"}} {
				d.put(attempt(j, 1, put[0]), "r", put[1])
			}
			d.expect("r=newer", "r.hecate-1-c=newest")
		},
		"what a power cut may have damaged replaces nothing": func(d *project) {
			d.write("seen", "mine")
			d.put(d.submit(), "r", "good")
			j := d.submit("seen")
			j.MaybeDamaged = true
			d.put(j, "seen", "")
			d.put(j, "r", "")
			d.expect("seen=mine", "seen.hecate-2-a=", "r=", "r.hecate-1-a=good")
		},
		"a long name is shortened to fit": func(d *project) {
			name := strings.Repeat("n", 255)
			d.write(name, "mine")
			d.put(d.submit(), name, "job")
			d.expect(name+"=mine", name[:244]+".hecate-1-a=job")
		},
		"a truncated ledger keeps its complete records": func(d *project) {
			j := d.submit()
			d.put(j, "whole", "one")
			d.put(j, "torn", "one")
			path := LedgerOf(d.state, d.dir).path
			d.must(os.Truncate(path, blob.Lstat(path).Size-3))
			j = d.submit()
			d.put(j, "torn", "two")
			d.put(j, "whole", "two")
			d.expect("whole=two", "torn=one", "torn.hecate-2-a=two")
		},
	} {
		t.Run(name, func(t *testing.T) { scenario(newProject(t)) })
	}
}

func TestAFileIsWholeOrAbsentAndResumes(t *testing.T) {
	d := newProject(t)
	j := d.submit()
	cut := resultOf("f", "abcd")
	cut.Fetch = func(_ int64, to sparse.Sink) error {
		_, _ = io.WriteString(to, "AB")
		return wire.ErrBroken
	}
	if d.try(j, cut) == nil || blob.Lstat(d.path("f")).Found() {
		t.Error("half a file is there")
	}
	d.put(j, "f", "abcd")
	d.expect("f=ABcd")
	d.put(d.submit(), "f", "next") // so the ledger has the hash of all four bytes
	d.expect("f=next")
}

func TestAUsersSymlinkedDirectoryTakesResults(t *testing.T) {
	d, scratch := newProject(t), newProject(t)
	d.must(os.Symlink(scratch.dir, d.path("results")))
	d.put(d.submit(), "results/run/x", "one")
	d.put(d.submit(), "results/run/x", "two")
	scratch.expect("run/x=two")
	if d.try(d.submit(), linkOf("results/up", "../sibling")) == nil {
		t.Error("a symlink that leaves that directory was made")
	}
}

func TestANodeCannotChooseWhereItsFilesGo(t *testing.T) {
	d := newProject(t)
	j := d.submit()
	d.write(".git/config", "git")
	d.write("src/main", "source")
	d.must(os.Symlink(".git", d.path("mine")))
	for _, link := range [][2]string{{"here", "."}, {"git", ".git"}, {"a/up", ".."}, {"a/src", "../src"}} {
		d.must(d.try(j, linkOf(link[0], link[1])))
	}
	for _, name := range []string{"../x", d.dir + "/x", ".git/hooks/x", "a/.GIT/config", "git/x", "mine/x", "a/src/x"} {
		if d.try(j, resultOf(name, "x")) == nil {
			t.Errorf("%s was written", name)
		}
	}
	for _, link := range [][2]string{{"up", "../.."}, {"above", "here/.."}, {"a/up/above", ".."}} {
		if d.try(j, linkOf(link[0], link[1])) == nil {
			t.Errorf("%s, a symlink to outside, was made", link[0])
		}
	}
	d.expect(".git/config=git", "src/main=source")
}
