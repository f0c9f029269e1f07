//go:build linux

package bench

import (
	"testing"

	"hecate/internal/testing/testutil"
)

// BenchmarkGangStart starts `true` as an MPI rank on each of four nodes. mpirun runs on the first, and logs in to the
// others.
func BenchmarkGangStart(b *testing.B) {
	testutil.NeedProgram(b, "mpirun")
	lan, desk := newDesk(b, "")
	for _, name := range []string{"n1", "n2", "n3", "n4"} {
		lan.Host(name, "bash").Write(".ssh/config", "StrictHostKeyChecking accept-new\n")
		desk.Run("hecate add --yes " + name + " && hecate profile --node " + name)
	}
	desk.Write(".ssh/config", "Host plain\nHostName n1\nControlPath ~/.ssh/master\nStrictHostKeyChecking accept-new\n")
	desk.Run("hecate profile --node desk && ssh -fNM plain >/dev/null 2>&1")
	times := medianTimes(b, desk, 4, 5, "",
		"hecate run --nodes 4 --mpi -- true", "ssh plain mpirun --host n1,n2,n3,n4 true", "hecate run --nodes 4 -- true")
	reportRatio(b, "mpirun", times[:2])
	b.ReportMetric(times[2].Seconds()*1000, "without-mpi-ms")
}
