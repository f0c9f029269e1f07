package deliver

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"hecate/internal/content"
	"hecate/internal/wire"
	"hecate/internal/workdir"
)

func open(t *testing.T) (*Target, string) {
	dir := t.TempDir()
	target, err := Open(dir, "7", time.Now().Add(time.Hour), filepath.Join(t.TempDir(), "ledger"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(target.Close)
	return target, dir
}

func put(target *Target, node, path, data string) (string, error) {
	return target.Put(node, path, workdir.File{Stamp: content.Stamp{Size: int64(len(data)), Mode: 0o644}}, func(offset int64, to io.Writer) error {
		_, err := io.WriteString(to, data[offset:])
		return err
	})
}

func TestNodesThatDifferAreKeptSideBySide(t *testing.T) {
	target, _ := open(t)
	for _, c := range [][3]string{{"a", "one", "r.csv"}, {"b", "one", "r.csv"}, {"c", "two", "r.hecate-7-c.csv"}, {"a", "newer", "r.csv"}, {"c", "newest", "r.hecate-7-c.csv"}} {
		if got, err := put(target, c[0], "r.csv", c[1]); got != c[2] || err != nil {
			t.Errorf("%v: got %q, %v", c, got, err)
		}
	}
}

func TestAFileIsWholeOrAbsentAndResumes(t *testing.T) {
	target, dir := open(t)
	_, _ = target.Put("a", "f", workdir.File{Stamp: content.Stamp{Size: 4, Mode: 0o644}}, func(_ int64, to io.Writer) error {
		_, _ = io.WriteString(to, "AB")
		return wire.ErrBroken
	})
	if _, err := os.Stat(filepath.Join(dir, "f")); err == nil {
		t.Error("half a file is there")
	}
	_, err := put(target, "a", "f", "abcd")
	if data, _ := os.ReadFile(filepath.Join(dir, "f")); err != nil || string(data) != "ABcd" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestNothingIsWrittenOutside(t *testing.T) {
	target, dir := open(t)
	outside := t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"../x", outside + "/x", "link/x", ".git/hooks/pre-commit", "a/.GIT/config"} {
		if _, err := put(target, "a", path, "x"); err == nil {
			t.Errorf("%s was written", path)
		}
	}
	for _, link := range [][2]string{{"here", "."}, {"git", ".git"}, {"a/up", ".."}} {
		if _, err := target.Put("a", link[0], workdir.File{Link: link[1]}, nil); err != nil {
			t.Fatal(err)
		}
	}
	for _, link := range [][2]string{{"up", "../.."}, {"above", "here/.."}, {"a/up/above", ".."}} {
		if _, err := target.Put("a", link[0], workdir.File{Link: link[1]}, nil); err == nil {
			t.Errorf("%s, a symlink to outside, was made", link[0])
		}
	}
	if err := os.Mkdir(filepath.Join(dir, ".git"), 0o700); err != nil {
		t.Fatal(err)
	} else if _, err := put(target, "a", "git/hooks/pre-commit", "x"); err == nil {
		t.Error("a hook was written through a symlink")
	}
}
