//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"

	"hecate/internal/capacity/stats"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// screen is a program on a 120x40 pseudo-terminal. Its output is searched as raw bytes, and never rendered.
type screen struct {
	b        *testing.B
	terminal *os.File
	output   chan []byte
	received atomic.Int64 // bytes so far
}

func openScreen(b *testing.B, h *testnet.Host, line string) *screen {
	cmd := h.Command(b.Context(), "TERM=xterm-256color exec "+line)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	if err != nil {
		b.Fatal(err)
	}
	s := &screen{b: b, terminal: terminal, output: make(chan []byte, 1<<16)}
	b.Cleanup(func() {
		_ = terminal.Close()
		_ = cmd.Wait()
	})
	go func() {
		defer close(s.output)
		for {
			block := make([]byte, 16<<10)
			n, err := terminal.Read(block)
			s.received.Add(int64(n))
			if err != nil {
				return
			}
			s.output <- block[:n]
		}
	}()
	return s
}

// press sends a key, which may be "", and returns how long the program then takes to print text.
func (s *screen) press(key, text string) time.Duration {
	begin := time.Now()
	_, _ = s.terminal.WriteString(key)
	timeout := time.After(time.Minute)
	var seen []byte
	for !bytes.Contains(seen, []byte(text)) {
		select {
		case block := <-s.output:
			seen = append(seen[max(0, len(seen)-4000):], block...)
		case <-timeout:
			s.b.Fatalf("no %q in %q", text, seen)
		}
	}
	return time.Since(begin)
}

// moveDown takes the cursor from the first of total jobs to a later row, and returns how long each key took.
func (s *screen) moveDown(last, total int) (times []time.Duration) {
	for row := 2; row <= last; row++ {
		time.Sleep(37 * time.Millisecond) // about the rate of key repeat, and out of step with the frame rate
		times = append(times, s.press("j", fmt.Sprintf(" %d of %d", row, total)))
	}
	return times
}

// firstFrame returns the median time from the console's start to its first frame.
func firstFrame(b *testing.B, h *testnet.Host) time.Duration {
	var times []time.Duration
	for range 9 {
		begin := time.Now()
		s := openScreen(b, h, "hecate --view jobs")
		s.press("", "quit")
		times = append(times, time.Since(begin))
		s.press("", "of 100000") // so that the coordinator is idle at the next start
		s.press("q", "")
		for range s.output { //nolint:revive // until the console has exited
		}
	}
	return stats.Quantile(times, 0.5)
}

func BenchmarkConsoleUnderLoad(b *testing.B) {
	desk, _ := startSimulation(b, 1)
	desk.Run("hecate drain held && " + roleVariable + "=submitter simulator 100000")
	setTable(desk, simulatedTable(1000))
	desk.Await(countReady, "^1000$")
	b.ReportMetric(milliseconds(firstFrame(b, desk)), "first-frame-ms")
	begin := time.Now()
	s := openScreen(b, desk, "hecate --view jobs")
	s.press("", "of 100000")
	b.ReportMetric(time.Since(begin).Seconds(), "all-loaded-s")
	times := s.moveDown(200, 100000)
	b.ReportMetric(milliseconds(stats.Quantile(times, 0.5)), "key-p50-ms")
	b.ReportMetric(milliseconds(stats.Quantile(times, 0.95)), "key-p95-ms")
	b.ReportMetric(peakMB(b, desk, "^hecate --view"), "peak-MB")

	s.press(":", "Commands")
	times = nil
	for typed := range 10 { // a word that no job matches makes the palette look at them all
		times = append(times, s.press("z", strings.Repeat("z", typed+1)))
	}
	b.ReportMetric(milliseconds(stats.Quantile(times, 0.5)), "palette-p50-ms")
}

func BenchmarkConsoleLeftOpen(b *testing.B) {
	const watched = 30 * time.Second
	testutil.NeedProgram(b, "btop")
	lan, desk := newDesk(b, "")
	addHosts(lan, desk, 9)
	for _, program := range []struct{ line, readyText, unitPrefix string }{
		{"hecate", "10/10 up", ""},
		{"hecate --view triage", "10/10 up", "triage-"},
		{"btop", "cpu", "btop-"},
	} {
		s := openScreen(b, desk, program.line)
		s.press("", program.readyText)
		time.Sleep(2 * time.Second)
		before := s.received.Load()
		b.ReportMetric(coreShare(b, desk, "^"+program.line+"$", watched), program.unitPrefix+"%core")
		b.ReportMetric(float64(s.received.Load()-before)/1e3/watched.Seconds(), program.unitPrefix+"KB/s")
		_, _ = s.terminal.WriteString("q")
	}
}
