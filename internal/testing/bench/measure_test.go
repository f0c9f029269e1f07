//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// medianTimes returns the median duration of each command, run without a shell. The commands take turns, a few runs at
// a time, so that changes in the machine's speed affect all alike. prepare, unless it is empty, precedes each run.
func medianTimes(b *testing.B, h *testnet.Host, turns, runs int, prepare string, commands ...string) []time.Duration {
	testutil.NeedProgram(b, "hyperfine")
	line := fmt.Sprintf("hyperfine -N --warmup %d --runs %d --export-json times.json", min(runs-1, 2), runs)
	if prepare != "" {
		line += " --prepare " + text.Quote(prepare)
	}
	for _, command := range commands {
		line += " " + text.Quote(command)
	}
	times := make([][]float64, len(commands))
	for range turns {
		var report struct{ Results []struct{ Times []float64 } }
		if err := json.Unmarshal([]byte(h.Run(line+" >/dev/null && cat times.json")), &report); err != nil {
			b.Fatal(err)
		}
		for i, result := range report.Results {
			times[i] = append(times[i], result.Times...)
		}
	}
	var medians []time.Duration
	for _, all := range times {
		medians = append(medians, time.Duration(stats.Quantile(all, 0.5)*float64(time.Second)))
	}
	return medians
}

// reportRatio reports hecate's time, medians[0], the other tool's time, medians[1], and their ratio.
func reportRatio(b *testing.B, tool string, medians []time.Duration) {
	b.ReportMetric(milliseconds(medians[0]), "ms")
	b.ReportMetric(milliseconds(medians[1]), tool+"-ms")
	b.ReportMetric(float64(medians[0])/float64(medians[1]), "x-"+tool)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func parseNumber(b *testing.B, s string) float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil {
		b.Fatal(err)
	}
	return n
}

// cpuTime returns the CPU time used so far by the processes whose command lines match a pattern.
func cpuTime(b *testing.B, h *testnet.Host, pattern string) time.Duration {
	nanoseconds := h.Run("for p in $(pgrep -f '" + pattern + "'); do cat /proc/$p/task/*/schedstat; done | " +
		`awk '{ ns += $1 } END { printf "%.0f", ns }'`)
	return time.Duration(parseNumber(b, nanoseconds))
}

// coreShare returns the percentage of one core that the matching processes use over a period.
func coreShare(b *testing.B, h *testnet.Host, pattern string, over time.Duration) float64 {
	before, begin := cpuTime(b, h, pattern), time.Now()
	time.Sleep(over)
	return 100 * float64(cpuTime(b, h, pattern)-before) / float64(time.Since(begin))
}

// peakMB returns the largest peak resident memory of any matching process.
func peakMB(b *testing.B, h *testnet.Host, pattern string) float64 {
	return parseNumber(b, h.Run("for p in $(pgrep -f '"+pattern+"'); do cat /proc/$p/status; done | "+
		"awk '/VmHWM/ && $2 > kb { kb = $2 } END { print kb / 1024 }'"))
}

// Patterns for pgrep -f.
const (
	anyHecate      = "^[^ ]*hecate"
	theCoordinator = "[s]erve coordinator"
)
