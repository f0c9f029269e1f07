package testutil

import (
	"os"
	"os/exec"
	"testing"
)

// Lacking skips the test, naming what is missing. With HECATE_TEST_ALL=1 the test fails instead.
func Lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("HECATE_TEST_ALL") == "1" {
		t.Fatalf("this test needs %s, and HECATE_TEST_ALL=1 forbids skipping it", what)
	}
	t.Skipf("needs %s", what)
}

// NeedProgram returns the path of a program that the test needs. If the program is missing, it calls Lacking.
func NeedProgram(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name, "/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Lacking(t, name)
	return ""
}
