//go:build linux && cgo

package gpu

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hecate/internal/host/proc"
	"hecate/internal/testing/testutil"
)

// TestMain lets the test binary stand in for `hecate nvml`.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "nvml" {
		_ = ServeNVML()
		return
	}
	m.Run()
}

// stub builds the stub library with these compiler options, and returns the real NVML driver loading it.
func stub(t *testing.T, options ...string) driver {
	dir := t.TempDir()
	library := filepath.Join(dir, nvmlLibrary)
	args := append([]string{"-shared", "-fPIC", "-o", library, "testdata/nvml_stub.c"}, options...)
	if out, err := exec.Command(testutil.NeedProgram(t, "cc"), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Setenv("LD_LIBRARY_PATH", dir)
	m := NewMonitor([]string{os.Args[0], "nvml"})
	t.Cleanup(func() {
		m.Close()
		testutil.Await(t, "the child to exit", func() (string, bool) {
			return "it still runs", len(proc.Tree(os.Getpid())) == 1
		})
	})
	return m.sources[0].driver
}

func TestNVMLWithUnsupportedFields(t *testing.T) {
	d := stub(t)
	for range 2 { // the same child answers again
		cards, _, err := d.read(t.Context())
		expectCards(t, cards, err,
			`GPU-0 "RTX 3080" cuda live=true 1073741824 of 10737418240 util=0.97 temp=71 `+
				`[thermal] [{4194305  1048576  false} {4194306  0  false}] ecc=2`,
			`GPU-1 "RTX 3080" cuda live=true ? of 0 util=? temp=? [] [] ecc=0`)
	}
}

func TestNVMLWithMissingSymbols(t *testing.T) {
	cards, _, err := stub(t, "-DOLD_DRIVER").read(t.Context())
	expectCards(t, cards, err,
		`GPU-0 "RTX 3080" cuda live=true 1073741824 of 10737418240 util=0.97 temp=? [] [] ecc=0`,
		`GPU-1 "RTX 3080" cuda live=true ? of 0 util=? temp=? [] [] ecc=0`)
}

func TestNVMLOffersMIGInstancesAsCards(t *testing.T) {
	cards, _, err := stub(t, "-DMIG", "-DOLD_DRIVER").read(t.Context())
	expectCards(t, cards, err,
		`GPU-0 "RTX 3080" cuda live=true 1073741824 of 10737418240 util=0.97 temp=? [] [] ecc=0 mig-empty`,
		`MIG-2 "RTX 3080" cuda live=true 1073741824 of 10737418240 util=? temp=? [] [] ecc=0 mig`,
		`MIG-3 "RTX 3080" cuda live=true 1073741824 of 10737418240 util=? temp=? [] [] ecc=0 mig`)
}

func TestNVMLThatFails(t *testing.T) {
	for option, want := range map[string]string{
		"-DINIT=9": "the kernel driver is not loaded",
		"-DCRASH":  "ended the process",
	} {
		t.Run(option, func(t *testing.T) {
			cards, _, err := stub(t, option).read(t.Context())
			if cards != nil || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, %v", cards, err)
			}
		})
	}
}

func TestNVMLThatHangs(t *testing.T) {
	d := stub(t, "-DHANG")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if cards, _, err := d.read(ctx); cards != nil || !errors.Is(err, errNoAnswer) {
		t.Errorf("got %v, %v", cards, err)
	}
}
