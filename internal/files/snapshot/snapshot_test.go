package snapshot

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
	"hecate/internal/testing/testutil"
)

// project is a directory with an outbox.
type project struct {
	t      *testing.T
	dir    string
	outbox Outbox
}

func newProject(t *testing.T, script string) project {
	testutil.NeedProgram(t, "git")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for _, who := range []string{"AUTHOR", "COMMITTER"} {
		t.Setenv("GIT_"+who+"_NAME", "test")
		t.Setenv("GIT_"+who+"_EMAIL", "test@example.org")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	p := project{t: t, dir: dir, outbox: OutboxOf(statedir.Dir{Machine: t.TempDir()})}
	p.must(err)
	p.sh(script)
	return p
}

func (p project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p project) sh(script string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func (p project) list() *Tree {
	tree := &Tree{Root: p.dir}
	p.must(tree.AddAll(p.t.Context()))
	return tree
}

func (p project) capture(tree *Tree) (manifest blob.Blob, release func()) {
	release, err := p.outbox.Write(func(batch *blob.Batch) (err error) {
		manifest, err = p.outbox.Capture(p.t.Context(), batch, tree)
		return err
	})
	p.must(err)
	return manifest, release
}

func TestEmptyDirectoriesAreListed(t *testing.T) {
	p := newProject(t, `git init -q; printf '*.log\n/built\n/tmp\n' >.gitignore
		mkdir -p logs deep/er src/empty old built tmp; touch src/main old/a.log built/app`)
	tree := p.list()
	got := strings.Join(slices.Sorted(maps.Keys(tree.Files)), " ")
	if got != ".gitignore deep deep/er logs src src/empty src/main tmp" {
		t.Errorf("got %s", got)
	}
	if !slices.Equal(tree.IgnoredOnlyDirs, []string{"old"}) {
		t.Errorf("the directories of ignored files are %q", tree.IgnoredOnlyDirs)
	}
}

func TestAFileThatVanishesIsLeftOut(t *testing.T) {
	p := newProject(t, "mkdir dir; touch stays goes turns dir/inner; ln -s stays link")
	tree := p.list()
	p.sh("rm -r goes turns link dir; mkdir turns; touch link dir")
	manifest, release := p.capture(tree)
	release()
	entries, err := p.outbox.Manifest(manifest)
	if err != nil || len(entries) != 2 || entries[1].Path != "stays" {
		t.Errorf("got %+v, %v", entries, err)
	}
}

func TestATreeKnowsItsCommitAndWhetherItIsDirty(t *testing.T) {
	p := newProject(t, "git init -q; echo '*.log' >.gitignore; echo 1 >f")
	if git := p.list().Git; git.Commit != "" {
		t.Errorf("before any commit: %+v", git)
	}
	commit := strings.TrimSpace(p.sh("git add .; git commit -qm one; git rev-parse HEAD"))
	changes := map[string]bool{"touch f a.log": false, "echo 2 >f": true, "touch new": true, "rm f": true}
	for change, dirty := range changes {
		p.sh(change)
		if git := p.list().Git; git.Commit != commit || git.Dirty != dirty {
			t.Errorf("after %s: %+v", change, git)
		}
		p.sh("git reset -q --hard; git clean -qf")
	}
}

func TestGitGivesTheSameAnswersInTheCopiedRepository(t *testing.T) {
	const history = `git init -q -b main $FORMAT origin; cd origin; mkdir d; echo 1 >d/f
		git add .; git commit -qm one; git tag -a v1 -m v1
		git checkout -qb side; echo secret >gone; git add .; git commit -qm side
		git rm -q gone; git commit -qm tidy; git checkout -q main
		echo 2 >d/f; git commit -qam two; git tag light; git merge -q --no-edit side; cd ..; `
	const questions = `git rev-parse HEAD; git rev-parse --short HEAD; git rev-parse --abbrev-ref HEAD
		git describe --always --dirty; git describe --always --tags; git status --short; git diff; git log --oneline`
	for name, clone := range map[string]string{
		"plain":    history + "mv origin work",
		"dirty":    history + "mv origin work; echo 3 >work/d/f",
		"shallow":  history + "git clone -q --depth 1 file://$PWD/origin work",
		"worktree": history + "git -C origin worktree add -q --detach ../work",
		"sha256":   "FORMAT=--object-format=sha256; " + history + "mv origin work",
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, clone)
			p.dir = filepath.Join(p.dir, "work")
			tree := p.list()
			node := project{t: t, dir: t.TempDir()}
			committed, err := p.outbox.AddRepository(t.Context(), tree)
			p.must(err)
			for path, file := range tree.Files {
				if data, err := os.ReadFile(file.Source); err == nil {
					p.must(os.MkdirAll(filepath.Join(node.dir, filepath.Dir(path)), 0o700))
					p.must(os.WriteFile(filepath.Join(node.dir, path), data, 0o600))
				}
			}
			if got, want := node.sh(questions), p.sh(questions); got != want || !slices.Equal(committed, []string{"d/f"}) {
				t.Errorf("got\n%s\nwant\n%s\nwith the files %q", got, want, committed)
			}
			if strings.Contains(node.sh("git cat-file --batch --batch-all-objects"), "secret") {
				t.Error("a file of an old commit was copied")
			}
		})
	}
}

func TestAddSendsIgnoredFilesAndFollowsASymlink(t *testing.T) {
	p := newProject(t, `git init -q; echo data >.gitignore; mkdir data; ln -s data link
		touch data/rows data/`+PartialPrefix+`1; mkfifo data/pipe`)
	tree := p.list()
	if tree.Holds("data") {
		t.Error("an ignored directory was listed")
	}
	p.must(tree.Add("link", filepath.Join(p.dir, "link")))
	got := strings.Join(slices.Sorted(maps.Keys(tree.Files)), " ")
	if got != ".gitignore link link/rows" || !tree.Files["link"].Mode.IsDir() {
		t.Errorf("got %s", got)
	}
	tree.AddEmpty("link")
	if !tree.Holds("link") || tree.Holds("link/rows") {
		t.Errorf("after AddEmpty: %v", tree.Files)
	}
}

func TestCheckSizeNamesTheBiggestParts(t *testing.T) {
	tree := newProject(t, "mkdir d; printf 123 >d/a; printf 123 >d/b; printf 1234 >f").list()
	if err := tree.CheckSize(10); err != nil {
		t.Error(err)
	}
	const want = "take 10 B, over the limit of 9 B; the biggest are d/ (6 B) and f (4 B)."
	if err := tree.CheckSize(9); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}
