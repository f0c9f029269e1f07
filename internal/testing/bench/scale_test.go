//go:build linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"hecate/internal/testing/testnet"
)

const countReady = "hecate nodes | grep -c ' ready '"

// addHosts gives a desk real peers, and returns how long `hecate add` took to install and profile them.
func addHosts(lan *testnet.LAN, desk *testnet.Host, count int) time.Duration {
	for i := range count {
		lan.Host(fmt.Sprintf("n%02d", i+1), "sh")
	}
	begin := time.Now()
	desk.Run(fmt.Sprintf("hecate add --yes 'n[01-%02d]'", count))
	return time.Since(begin)
}

func BenchmarkFiftyHosts(b *testing.B) {
	lan, desk := newDesk(b, "")
	b.ReportMetric(addHosts(lan, desk, 50).Seconds(), "first-add-s")
	desk.Run("hecate stop")
	begin := time.Now()
	desk.Await(countReady, "^51$")
	b.ReportMetric(time.Since(begin).Seconds(), "all-ready-s")
	b.ReportMetric(coreShare(b, desk, theCoordinator, 20*time.Second), "%core")
	b.ReportMetric(peakMB(b, desk, theCoordinator), "peak-MB")
}

// simulatedTable returns a routing table with simulated nodes. One is named "held": a benchmark drains it and pins jobs
// to it, so that they stay queued.
func simulatedTable(nodes int) string {
	var table strings.Builder
	table.WriteString("[defaults]\nmax_queued = 200000\n[node.held]\nssh = 'held'\n")
	for i := range nodes - 1 {
		fmt.Fprintf(&table, "[node.n%04d]\nssh = 'n%04[1]d'\n", i)
	}
	return table.String()
}

// startSimulation returns a desk whose coordinator has simulated nodes, and how long they took to be ready.
func startSimulation(b *testing.B, nodes int) (*testnet.Host, time.Duration) {
	_, desk := newDesk(b, simulatedTable(nodes))
	self, _ := os.Executable()
	desk.Install(self, "simulator")
	desk.Run("hecate agent --detach; " + roleVariable + "=agents setsid -f simulator >agents.log 2>&1")
	begin := time.Now()
	desk.Run(roleVariable + "=coordinator setsid -f simulator serve coordinator >coordinator.log 2>&1")
	desk.Await("ls .local/state/hecate/*/run", "coordinator")
	desk.Await(countReady, fmt.Sprintf("^%d$", nodes+1))
	return desk, time.Since(begin)
}

func BenchmarkSimulatedNodes(b *testing.B) {
	for _, nodes := range []int{100, 1000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			desk, took := startSimulation(b, nodes)
			b.ReportMetric(took.Seconds(), "all-ready-s")
			time.Sleep(5 * time.Second) // until every node has sent its first readings
			b.ReportMetric(coreShare(b, desk, theCoordinator, 20*time.Second), "%core")
			b.ReportMetric(peakMB(b, desk, theCoordinator), "peak-MB")
		})
	}
}

func BenchmarkLongQueue(b *testing.B) {
	for _, jobs := range []int{10000, 100000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			desk, _ := startSimulation(b, 10)
			begin := time.Now()
			desk.Run(fmt.Sprint("hecate drain held && ", roleVariable, "=submitter simulator ", jobs))
			b.ReportMetric(time.Since(begin).Seconds(), "submit-s")
			b.ReportMetric(cpuTime(b, desk, theCoordinator).Seconds(), "submit-cpu-s")
			b.ReportMetric(peakMB(b, desk, theCoordinator), "peak-MB")
			b.ReportMetric(milliseconds(medianTimes(b, desk, 1, 15, "", "hecate jobs --all")[0]), "list-ms")
		})
	}
}
