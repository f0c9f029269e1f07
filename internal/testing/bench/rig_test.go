//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) != "" {
		playRole()
		return
	}
	testnet.Main(m)
}

// newDesk returns a LAN with a host that has hecate, built as it is shipped, and runs no jobs itself.
// The hosts share the machine's cores, so the guard is off.
func newDesk(b *testing.B, table string) (*testnet.LAN, *testnet.Host) {
	b.ReportMetric(0, "ns/op")
	lan := testnet.New(b)
	desk := lan.Host("desk", "bash")
	desk.Install(testnet.Build(b, []string{"CGO_ENABLED=0"}, "build", "-trimpath", "hecate"), "hecate")
	setTable(desk, table)
	return lan, desk
}

func setTable(desk *testnet.Host, table string) {
	desk.Write(".config/hecate/routing.toml", "[guard]\nenabled = false\n[node.desk]\nslots = 0\n"+table)
}

// newPair adds a peer with two slots, to which plain ssh has a ControlMaster open.
func newPair(b *testing.B) (desk, peer *testnet.Host) {
	lan, desk := newDesk(b, "[node.peer]\nslots = 2\n")
	peer = lan.Host("peer", "bash")
	desk.Write(".ssh/config", "Host plain\nHostName peer\nControlPath ~/.ssh/master\nStrictHostKeyChecking accept-new\n")
	desk.Run("hecate add --yes peer && hecate profile --node peer && hecate profile --node desk && ssh -fNM plain >/dev/null 2>&1")
	return desk, peer
}

// race times commands, which run without a shell, and returns their medians. They take turns, a few runs
// at a time, so that the machine's moods fall on all alike. prepare, unless it is empty, precedes each run.
func race(b *testing.B, h *testnet.Host, turns, runs int, prepare string, commands ...string) (medians []time.Duration) {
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
	for _, all := range times {
		medians = append(medians, time.Duration(stats.Quantile(all, 0.5)*float64(time.Second)))
	}
	return medians
}

// compare reports hecate's time as a multiple of its peer's.
func compare(b *testing.B, peer string, medians []time.Duration) {
	b.ReportMetric(milliseconds(medians[0]), "ms")
	b.ReportMetric(milliseconds(medians[1]), peer+"-ms")
	b.ReportMetric(float64(medians[0])/float64(medians[1]), "x-"+peer)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func number(b *testing.B, s string) float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil {
		b.Fatal(err)
	}
	return n
}

// cpuTime returns what the processes whose command lines match a pattern have used.
func cpuTime(b *testing.B, h *testnet.Host, pattern string) time.Duration {
	return time.Duration(number(b, h.Run("for p in $(pgrep -f '"+pattern+`'); do cat /proc/$p/task/*/schedstat; done | awk '{ ns += $1 } END { printf "%.0f", ns }'`)))
}

// coreShare returns the percentage of one core that they use over some time.
func coreShare(b *testing.B, h *testnet.Host, pattern string, over time.Duration) float64 {
	before, begin := cpuTime(b, h, pattern), time.Now()
	time.Sleep(over)
	return 100 * float64(cpuTime(b, h, pattern)-before) / float64(time.Since(begin))
}

// peakMB returns the most memory that any one of them has had.
func peakMB(b *testing.B, h *testnet.Host, pattern string) float64 {
	return number(b, h.Run("for p in $(pgrep -f '"+pattern+"'); do cat /proc/$p/status; done | awk '/VmHWM/ && $2 > kb { kb = $2 } END { print kb / 1024 }'"))
}

const (
	anyHecate      = "^[^ ]*hecate"
	theCoordinator = "[s]erve coordinator"
)
