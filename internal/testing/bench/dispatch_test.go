//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/testing/testutil"
)

func BenchmarkRun(b *testing.B) {
	desk, peer := newPair(b)
	medians := medianTimes(b, desk, 10, 30, "", "hecate run -- true", "ssh plain true", "hecate version")
	reportRatio(b, "ssh", medians)
	b.ReportMetric(milliseconds(medians[2]), "start-ms")

	peer.Delay(20 * time.Millisecond)
	desk.Await("hecate nodes --json", `"network_latency_ms": 2\d\b`)
	delayed := medianTimes(b, desk, 5, 20, "", "hecate run -- true", "ssh plain true")
	b.ReportMetric(milliseconds(delayed[0]), "ms-at-20ms")
	b.ReportMetric(milliseconds(delayed[1]), "ssh-ms-at-20ms")
	b.ReportMetric(float64(delayed[0])/float64(delayed[1]), "x-ssh-at-20ms")
}

func BenchmarkArray(b *testing.B) {
	desk, peer := newPair(b)
	rate := func(tasks int, median time.Duration) float64 { return float64(tasks) / median.Seconds() }
	desk.Run("seq 5000 >numbers")
	const array = "hecate run --array 1-5000 -- /bin/true"
	undelayed := medianTimes(b, desk, 5, 1, "", array, "xargs -a numbers -P2 -n1 /bin/true")
	b.ReportMetric(rate(5000, undelayed[0]), "tasks/s")
	b.ReportMetric(rate(5000, undelayed[1]), "xargs-tasks/s")
	b.ReportMetric(float64(undelayed[1])/float64(undelayed[0]), "x-xargs")

	peer.Delay(20 * time.Millisecond)
	desk.Await("hecate nodes --json", `"network_latency_ms": 2\d\b`)
	delayed := medianTimes(b, desk, 5, 1, "", array)
	b.ReportMetric(float64(undelayed[0])/float64(delayed[0]), "x-undelayed-at-20ms")
}

func BenchmarkArrayAtTenTimesTheSize(b *testing.B) {
	desk, peer := newPair(b)
	var times, memory [2]float64
	for i, tasks := range []int{5000, 50000} {
		times[i] = medianTimes(b, desk, 1, 1, "", fmt.Sprintf("hecate run --array 1-%d -- /bin/true", tasks))[0].Seconds()
		memory[i] = max(peakMB(b, desk, anyHecate), peakMB(b, peer, anyHecate))
	}
	b.ReportMetric(times[1]/times[0], "x-time")
	b.ReportMetric(memory[1]/memory[0], "x-memory")
}

func BenchmarkTree(b *testing.B) {
	testutil.NeedProgram(b, "rsync")
	for _, files := range []int{10000, 100000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			desk, _ := newPair(b)
			desk.Run(fmt.Sprintf(`git init -q tree && cd tree && `+
				`perl -e 'for (1..%d) { mkdir "d".int($_/50); open F, ">d".int($_/50)."/f$_"; print F "$_ " x 400 }' &&
				git add . && git -c user.name=op -c user.email=op@desk commit -qm all`, files))
			desk.Write("by-hecate", "#!/bin/sh\ncd tree && hecate run -- true\n")
			desk.Write("by-rsync", "#!/bin/sh\nrsync -a --exclude .git tree/ plain:tree && ssh plain 'cd tree && true'\n")
			desk.Run("./by-hecate; ./by-rsync; sync")
			const editOneFile = "sh -c 'echo edit >>tree/d1/f50'"
			reportRatio(b, "rsync+ssh", medianTimes(b, desk, 50000/files+1, 4, editOneFile, "./by-hecate", "./by-rsync"))
		})
	}
}

func BenchmarkOutput(b *testing.B) {
	desk, peer := newPair(b)
	const flood = "'yes 0123456789012345678901234567890123456789 | head -c 500000000'"
	reportRatio(b, "ssh", medianTimes(b, desk, 5, 1, "hecate clean --logs", "hecate run "+flood, "ssh plain "+flood))

	// The job pauses after its output, so that the client is still alive when its peak memory is read.
	wait := desk.Start("hecate run " + flood + "'; touch ~/printed; until [ -e ~/go ]; do sleep 0.1; done'" +
		" | { head -c 500000000 >/dev/null; touch read; cat; }")
	desk.Await("ls", "^read$")
	b.ReportMetric(max(peakMB(b, desk, anyHecate), peakMB(b, peer, anyHecate)), "peak-MB")
	peer.Write("go", "")
	wait()
}

func BenchmarkQueueOnAServer(b *testing.B) {
	lan, desk := newDesk(b, "[node.server]\nslots = 2\n")
	lan.Host("server", "bash")
	desk.Write(".ssh/config", "Host plain\nHostName server\nControlPath ~/.ssh/master\nStrictHostKeyChecking accept-new\n")
	desk.Run(`hecate use --yes server && hecate profile --node server && git init -q tree && cd tree && ` +
		`seq 200 | xargs -I{} sh -c 'echo {} >f{}' && git add . && ` +
		`git -c user.name=op -c user.email=op@desk commit -qm all && hecate run true`)
	desk.Delay(20 * time.Millisecond)
	desk.Run("ssh -fNM plain >/dev/null 2>&1")
	medians := medianTimes(b, desk, 5, 20, "", "ssh plain true", "hecate jobs", "env -C tree hecate submit true")
	b.ReportMetric(milliseconds(medians[0]), "ssh-ms")
	for i, command := range []string{"jobs", "submit"} {
		b.ReportMetric(milliseconds(medians[i+1]), command+"-ms")
		b.ReportMetric(float64(medians[i+1])/float64(medians[0]), command+"-x-ssh")
	}

	jobs := len(strings.Split(desk.Run("hecate jobs --all"), "\n")) - 1
	s := openScreen(b, desk, "hecate --view jobs")
	s.press("", fmt.Sprintf(" 1 of %d", jobs))
	slowKey := stats.Quantile(s.moveDown(jobs, jobs), 0.95)
	b.ReportMetric(milliseconds(slowKey), "key-p95-ms")
	b.ReportMetric(float64(slowKey)/float64(medians[0]), "key-x-ssh")
}
