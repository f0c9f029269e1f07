package kernels

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"hecate/internal/testing/testutil"
)

const arithmeticProgram = "./testdata/arithmetic"

// expectCorrect runs arithmeticProgram through cmd. The named FMA loops and both triads must be correct.
func expectCorrect(t *testing.T, cmd *exec.Cmd, names ...string) {
	t.Helper()
	names = append(names, "fastest triad", "portable triad")
	want := "ok " + strings.Join(names, "\nok ") + "\n"
	if out, err := cmd.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), want) {
		t.Errorf("got %v and\n%swant\n%s", err, out, want)
	}
}

func TestArithmetic(t *testing.T) {
	var names []string
	for _, kernel := range Available() {
		names = append(names, kernel.Name)
	}
	expectCorrect(t, exec.Command("go", "run", "-race=false", arithmeticProgram), names...)
}

func TestNEONUnderEmulation(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH == "arm64" {
		t.Log("NEON is either tested natively here, or cannot be emulated")
		return
	}
	qemu := testutil.NeedProgram(t, "qemu-aarch64")
	cmd := exec.Command("go", "run", "-race=false", "-exec", qemu, arithmeticProgram)
	cmd.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	expectCorrect(t, cmd, "NEON", Portable.Name)
}
