package statedir

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSocketsWorkUnderALongHome(t *testing.T) {
	dir, err := At(filepath.Join(t.TempDir(), strings.Repeat("deep/", 40)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir.Sockets) })
	listener, err := net.Listen("unix", dir.Socket("coordinator"))
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
}

func TestStateIsMadePrivateAgain(t *testing.T) {
	root := t.TempDir()
	dir, err := At(root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir.Sockets) })
	if err := os.Chmod(dir.Machine, 0o755); err != nil {
		t.Fatal(err)
	}
	if _, err := At(root); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{dir.Machine, dir.Sockets} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestALinkInPlaceOfTheSocketsIsRefused(t *testing.T) {
	link := filepath.Join(t.TempDir(), "run")
	if err := os.Symlink(t.TempDir(), link); err != nil {
		t.Fatal(err)
	}
	if makePrivateDir(link) == nil {
		t.Error("a symlink was accepted")
	}
}
