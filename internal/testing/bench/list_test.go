//go:build linux

package bench

import (
	"fmt"
	"testing"

	"hecate/internal/testing/testutil"
)

func BenchmarkJobList(b *testing.B) {
	testutil.NeedProgram(b, "tsp")
	desk, _ := newPair(b)
	for first := 1; first <= 10000; first += 1000 {
		desk.Run(fmt.Sprintf("export TS_MAXFINISHED=10000; seq %d %d | "+
			"xargs -P2 -I{} sh -c 'hecate submit echo {} && tsp -n echo {}' >/dev/null 2>&1", first, first+999))
	}
	desk.Await("hecate jobs --state queued,running | wc -l; hecate jobs --all | wc -l; tsp -l | grep -c finished",
		`\A1\n10001\n10000\n`)
	reportRatio(b, "tsp", medianTimes(b, desk, 5, 20, "", "hecate jobs --all", "tsp -l"))
}
