package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// abcSum is the SHA-256 of "abc".
const abcSum = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o700))
}

func expectProgram(t *testing.T, path, content string) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	if string(data) != content || info.Mode() != 0o700 {
		t.Errorf("%s holds %q with mode %s; want %q, executable", path, data, info.Mode(), content)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestAKeptBinarySurvivesAnUpgrade(t *testing.T) {
	home := newHome(t)
	program := filepath.Join(t.TempDir(), "hecate")
	writeFile(t, program, "abc")
	kept, err := keepBinary(home, program)
	must(t, err)
	if want := filepath.Join(home.Root, "bin", abcSum[:12], "hecate"); kept != want {
		t.Errorf("got %s, want %s", kept, want)
	}
	writeFile(t, program, "upgraded")
	upgraded, err := keepBinary(home, program)
	must(t, err)
	expectProgram(t, kept, "abc")
	expectProgram(t, upgraded, "upgraded")
}

func TestAKeptBinaryIsNotCopiedAgain(t *testing.T) {
	home := newHome(t)
	program, kept := filepath.Join(t.TempDir(), "hecate"), filepath.Join(home.Root, BinaryPath(abcSum))
	writeFile(t, program, "abc")
	writeFile(t, kept, "untouched")
	for _, source := range []string{program, kept} {
		if got, err := keepBinary(home, source); err != nil || got != kept {
			t.Errorf("keepBinary(%s) = %s, %v", source, got, err)
		}
	}
	expectProgram(t, kept, "untouched")
}

func TestLastingBinaryCopiesOnlyATemporaryProgram(t *testing.T) {
	home := newHome(t)
	const installed = "/usr/local/bin/hecate"
	if got, err := lastingBinary(home, installed); err != nil || got != installed {
		t.Errorf("got %s, %v", got, err)
	}
	for origin, program := range map[string]string{
		"go run":   filepath.Join(t.TempDir(), "go-build123", "exe", "hecate"),
		"uploaded": filepath.Join(home.Root, BinaryPath(abcSum)),
	} {
		writeFile(t, program, origin)
		got, err := lastingBinary(home, program)
		if err != nil || got != home.Path("service", "hecate") {
			t.Fatalf("%s: got %s, %v", origin, got, err)
		}
		expectProgram(t, got, origin)
	}
}

func TestSettleInstallsOnlyACompleteUpload(t *testing.T) {
	dir := t.TempDir()
	upload, final := filepath.Join(dir, "upload"), filepath.Join(dir, "hecate")
	writeFile(t, upload, "ab")
	err := settle(upload, abcSum)
	if err == nil || !strings.HasPrefix(err.Error(), "the upload was damaged") || exists(final) {
		t.Errorf("a truncated upload gave %v", err)
	}
	writeFile(t, upload, "abc")
	must(t, settle(upload, abcSum))
	expectProgram(t, final, "abc")
	if exists(upload) {
		t.Error("the upload's temporary name is still there")
	}
}

func TestUseBinaryDeletesOnlyOldUnusedBuilds(t *testing.T) {
	bin := t.TempDir()
	program := func(build string) string { return filepath.Join(bin, build, "hecate") }
	for build, hours := range map[string]time.Duration{"own": 25, "used": 25, "unused": 25, "recent": 23} {
		writeFile(t, program(build), build)
		writeFile(t, filepath.Join(bin, build, "lock"), "") // creating it later would renew the directory
		must(t, os.Chtimes(filepath.Join(bin, build), time.Time{}, time.Now().Add(-hours*time.Hour)))
	}
	otherDaemon := buildLock(filepath.Join(bin, "used"))
	must(t, otherDaemon.RLock())
	defer otherDaemon.Close()

	lock := useBinary(program("own"))
	defer lock.Close()
	for build, want := range map[string]bool{"own": true, "used": true, "unused": false, "recent": true} {
		if got := exists(program(build)); got != want {
			t.Errorf("the build %q exists: %t, want %t", build, got, want)
		}
	}
}
