package coordinator

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"

	"hecate/internal/testing/testutil"
)

func TestTheCollectorsPaceFollowsTheHeap(t *testing.T) {
	awaitPercent := func(what string, wanted func(percent uint64) bool) {
		testutil.Await(t, what, func() (string, bool) {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return fmt.Sprint(percent[0].Value.Uint64()), wanted(percent[0].Value.Uint64())
		})
	}
	paceGC(t.Context())
	large := make([]byte, 64<<20)
	awaitPercent("the pace of a large heap", func(percent uint64) bool { return percent == 50 })
	runtime.KeepAlive(large)
	awaitPercent("the pace of a small heap", func(percent uint64) bool { return percent > 50 })
}
