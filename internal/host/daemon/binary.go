package daemon

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"hecate/internal/host/statedir"
)

// BinaryPath is where the build with this SHA-256 is kept, below the state
// directory's root. Builds that arrive over SSH go to the same place.
func BinaryPath(sum string) string { return filepath.Join("bin", sum[:12], "hecate") }

// Checksum returns a file's SHA-256 in hex.
func Checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// KeepBinary returns a copy of the running program that stays put when the
// original is upgraded or, as after `go run`, deleted.
func KeepBinary(dir statedir.Dir) (string, error) {
	self, err := os.Executable()
	if err != nil || filepath.Dir(filepath.Dir(self)) == filepath.Join(dir.Root, "bin") {
		return self, err
	}
	sum, err := Checksum(self)
	if err != nil {
		return "", err
	}
	kept := filepath.Join(dir.Root, BinaryPath(sum))
	if _, err := os.Stat(kept); err == nil {
		return kept, nil
	}
	return kept, copyProgram(self, kept)
}

// LastingBinary returns a path of the running program for a service to name. A program that will be deleted,
// as one that came over SSH or from `go run` will, is copied.
func LastingBinary(dir statedir.Dir) (string, error) {
	self, err := os.Executable()
	if err != nil || !strings.Contains(self, "/go-build") && !strings.HasPrefix(self, dir.Root+"/") {
		return self, err
	}
	lasting := dir.Path("service", "hecate")
	return lasting, copyProgram(self, lasting)
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return statedir.Replace(to, source, 0o700)
}

// Settle ends an upload: the running program checks that it arrived whole and
// takes its final name.
func Settle(sum string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	got, err := Checksum(self)
	if err != nil {
		return err
	}
	if got != sum {
		return fmt.Errorf("the upload was damaged: its SHA-256 is %s, not %s", got, sum)
	}
	if err := statedir.Sync(self); err != nil {
		return err
	}
	return os.Rename(self, filepath.Join(filepath.Dir(self), "hecate"))
}

// useBinary marks a kept build as in use until the lock is closed, and deletes
// the builds that are over a day old and that no daemon uses.
func useBinary(kept string) *flock.Flock {
	lockOf := func(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }
	own := lockOf(filepath.Dir(kept))
	_, _ = own.TryRLock() // where locks fail, they fail for those who would delete it too
	bin := filepath.Dir(filepath.Dir(kept))
	builds, _ := os.ReadDir(bin)
	for _, build := range builds {
		dir := filepath.Join(bin, build.Name())
		if info, err := build.Info(); err != nil || time.Since(info.ModTime()) < 24*time.Hour {
			continue
		}
		lock := lockOf(dir)
		if unused, _ := lock.TryLock(); unused {
			_ = os.RemoveAll(dir)
		}
		_ = lock.Close()
	}
	return own
}
