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

	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
)

// BinaryPath returns where the build with this SHA-256 is kept, relative to the state directory's root. Builds that
// are uploaded over SSH go to the same place.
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

// KeepBinary returns the path of a copy of the running program in the state directory. The copy remains when the
// original is upgraded, or deleted as after `go run`.
func KeepBinary(dir statedir.Dir) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return keepBinary(dir, self)
}

func keepBinary(dir statedir.Dir, program string) (string, error) {
	if filepath.Dir(filepath.Dir(program)) == filepath.Join(dir.Root, "bin") { // already a kept copy
		return program, nil
	}
	sum, err := Checksum(program)
	if err != nil {
		return "", err
	}
	kept := filepath.Join(dir.Root, BinaryPath(sum))
	if _, err := os.Stat(kept); err == nil {
		return kept, nil
	}
	return kept, copyProgram(program, kept)
}

// LastingBinary returns a permanent path of the running program, for use in a service definition. If the program is
// temporary, because it was uploaded over SSH or built by `go run`, LastingBinary copies it first.
func LastingBinary(dir statedir.Dir) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return lastingBinary(dir, self)
}

func lastingBinary(dir statedir.Dir, program string) (string, error) {
	temporary := strings.Contains(program, "/go-build") || strings.HasPrefix(program, dir.Root+"/")
	if !temporary {
		return program, nil
	}
	lasting := servicePath(dir)
	return lasting, copyProgram(program, lasting)
}

func servicePath(dir statedir.Dir) string { return dir.Path("service", "hecate") }

// NewestBinary returns the newest hecate that has served this machine's queue to another machine, and makes that the
// running program if it is newer. An older client thus never starts an older coordinator on a newer one's state.
func NewestBinary(dir statedir.Dir) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	newest, _ := os.ReadFile(servingMark(dir)) // empty, and so older, if this machine has not served yet
	if _, err := os.Stat(servicePath(dir)); err == nil {
		switch age := version.Compare(string(newest)); {
		case age < 0:
			return servicePath(dir), nil
		case age == 0:
			return self, nil
		}
	}
	if err := copyProgram(self, servicePath(dir)); err != nil {
		return "", err
	}
	return self, statedir.WriteFile(servingMark(dir), []byte(version.Number))
}

// Serves reports whether other machines use this machine's queue.
func Serves(dir statedir.Dir) bool {
	_, err := os.Stat(servingMark(dir))
	return err == nil
}

// servingMark is a file that exists on a machine whose queue other machines use. It holds the version of NewestBinary.
func servingMark(dir statedir.Dir) string { return dir.Path("service", "serving") }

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

// Settle completes an upload, and runs in the uploaded program itself. It checks the program's SHA-256, syncs the
// file, and renames it to "hecate".
func Settle(sum string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return settle(self, sum)
}

func settle(upload, sum string) error {
	got, err := Checksum(upload)
	if err != nil {
		return err
	}
	if got != sum {
		return fmt.Errorf("the upload was damaged: its SHA-256 is %s, not %s", got, sum)
	}
	if err := statedir.Sync(upload); err != nil {
		return err
	}
	return os.Rename(upload, filepath.Join(filepath.Dir(upload), "hecate"))
}

// buildLock returns the lock of a kept build's directory. Each daemon that runs the build holds it shared.
func buildLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

// useBinary marks a kept build as in use until the returned lock is closed. It also deletes the builds that are over
// a day old and that no daemon uses.
func useBinary(kept string) *flock.Flock {
	dir := filepath.Dir(kept)
	lock := buildLock(dir)
	_, _ = lock.TryRLock() // on a file system without locks, removeUnusedBuild deletes nothing either
	retention.OlderThan(24*time.Hour).Sweep(filepath.Dir(dir), removeUnusedBuild)
	return lock
}

func removeUnusedBuild(dir string) (freed int64) {
	lock := buildLock(dir)
	defer lock.Close()
	if unused, _ := lock.TryLock(); !unused {
		return 0
	}
	return retention.Free(dir)
}
