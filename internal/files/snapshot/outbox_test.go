package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/files/blob"
)

// setAge sets the modification time of everything in the outbox.
func (p project) setAge(age time.Duration) {
	p.must(filepath.WalkDir(p.outbox.dir, func(path string, _ os.DirEntry, _ error) error {
		return os.Chtimes(path, time.Time{}, time.Now().Add(-age))
	}))
}

func (p project) sweep(thorough bool, needed ...blob.Bundle) (freed int64) {
	return p.outbox.Sweep(func() ([]blob.Bundle, error) { return needed, nil }, thorough)
}

// submit captures a tree and releases the outbox.
func (p project) submit(tree *Tree) blob.Blob {
	manifest, release := p.capture(tree)
	release()
	return manifest
}

// hasTree reports whether the outbox has a manifest and all of its content.
func (p project) hasTree(manifest blob.Blob) bool {
	blobs, err := p.outbox.Blobs(blob.Bundle{Tree: manifest})
	return err == nil && !slices.ContainsFunc(blobs, func(b blob.Blob) bool { return !p.outbox.Has(b.Hash) })
}

func TestSweepKeepsATree(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		age                    time.Duration
		thorough, needed, kept bool
	}{
		"in the grace period":           {age: time.Minute, thorough: true, kept: true},
		"not after the grace period":    {age: 3 * time.Minute, thorough: true},
		"for a week unless thorough":    {age: 6 * day, kept: true},
		"not after a week":              {age: 8 * day},
		"for as long as a job needs it": {age: 100 * day, thorough: true, needed: true, kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "echo content >file")
			manifest := p.submit(p.list())
			var needed blob.Bundle
			if c.needed {
				needed.Tree = manifest
			}
			p.setAge(c.age)
			freed := p.sweep(c.thorough, needed)
			if p.hasTree(manifest) != c.kept {
				t.Errorf("kept is %t, want %t", !c.kept, c.kept)
			}
			if !c.kept && freed == 0 {
				t.Error("the sweep reported that it freed nothing")
			}
		})
	}
}

func TestSweepKeepsOnlyAProjectsLastTree(t *testing.T) {
	p := newProject(t, "echo shared >same; echo one >file")
	first := p.submit(p.list())
	p.sh("echo second >file")
	last := p.submit(p.list())
	p.setAge(time.Hour)
	p.sweep(false)
	if p.hasTree(first) || !p.hasTree(last) {
		t.Errorf("the first tree is kept: %t; the last: %t", p.hasTree(first), p.hasTree(last))
	}
}

func TestSweepDeletesNothingDuringASubmission(t *testing.T) {
	p := newProject(t, "echo content >file")
	manifest, release := p.capture(p.list())
	defer release()
	p.setAge(time.Hour)
	p.sweep(true)
	if !p.hasTree(manifest) {
		t.Error("content was deleted before its job had reached the coordinator")
	}
}

func TestSweepDeletesNothingIfTheJobsAreUnknown(t *testing.T) {
	p := newProject(t, "echo content >file")
	manifest := p.submit(p.list())
	p.setAge(time.Hour)
	freed := p.outbox.Sweep(func() ([]blob.Bundle, error) { return nil, errors.New("stopping") }, true)
	if freed != 0 || !p.hasTree(manifest) {
		t.Errorf("freed %d bytes", freed)
	}
}

func TestSubmittingContentAgainRenewsIt(t *testing.T) {
	p := newProject(t, "true")
	var script blob.Blob
	write := func() {
		release, err := p.outbox.Write(func(batch *blob.Batch) (err error) {
			script, err = batch.Add(strings.NewReader("script"))
			return err
		})
		p.must(err)
		release()
	}
	write()
	p.setAge(time.Hour)
	write()
	p.sweep(true)
	if !p.outbox.Has(script.Hash) {
		t.Error("content that was just submitted again was deleted")
	}
}

func TestSweepKeepsACachedRepositoryForADay(t *testing.T) {
	p := newProject(t, "git init -q; git commit -q --allow-empty -m one")
	p.submit(p.list())
	_, err := p.outbox.AddRepository(t.Context(), p.list())
	p.must(err)
	for _, c := range []struct{ hours, left int }{{23, 1}, {25, 0}} {
		p.setAge(time.Duration(c.hours) * time.Hour)
		p.sweep(false)
		if left := readDir(filepath.Join(p.outbox.dir, repositoriesDir), -1); len(left) != c.left {
			t.Errorf("after %d hours, %d repositories are left", c.hours, len(left))
		}
	}
}

func TestAFailedWriteLeavesNoFileAndNoLock(t *testing.T) {
	p := newProject(t, "true")
	failure := errors.New("too big")
	_, err := p.outbox.Write(func(batch *blob.Batch) error {
		_, err := batch.Add(strings.NewReader("content"))
		p.must(err)
		return failure
	})
	if left := readDir(p.outbox.Dir, -1); !errors.Is(err, failure) || len(left) > 0 {
		t.Errorf("got %v, and the store holds %v", err, left)
	}
	lock := p.outbox.lock()
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked {
		t.Errorf("the outbox is still locked: %v", err)
	}
}

// The source is deleted after the first capture, so the second yields the same manifest only by using the index.
func TestCaptureTrustsOnlyAValidIndex(t *testing.T) {
	old := time.Now().Add(-time.Hour)
	for name, c := range map[string]struct {
		changed time.Time
		damage  func(p project, manifest blob.Blob) error
		trusted bool
	}{
		"an unchanged file":            {changed: old, trusted: true},
		"a file that has just changed": {changed: time.Now().Add(time.Hour)},
		"a missing manifest": {changed: old, damage: func(p project, manifest blob.Blob) error {
			return os.Remove(p.outbox.Path(manifest.Hash))
		}},
		"a truncated index": {changed: old, damage: func(p project, _ blob.Blob) error {
			path := p.outbox.indexPath(p.dir)
			return os.Truncate(path, blob.Lstat(path).Size-1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "echo content >file")
			tree := p.list()
			file := tree.Files["file"]
			file.Changed = c.changed.UnixNano()
			tree.Files["file"] = file
			first := p.submit(tree)
			p.must(os.Remove(file.Source))
			if c.damage != nil {
				p.must(c.damage(p, first))
			}
			if trusted := p.submit(tree) == first; trusted != c.trusted {
				t.Errorf("trusted is %t, want %t", trusted, c.trusted)
			}
		})
	}
}
