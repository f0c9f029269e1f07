package coordinator

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceGC lets the heap grow by half between garbage collections, or by 12 MB if that is more, until ctx ends. With the
// default setting, a small swarm would collect all the time, and a large one would take twice its size.
func paceGC(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), paceGC, ctx) // it runs after the next collection
}

func gcPercent(liveBytes uint64) int {
	const minGrowth, minHeap = 12 << 20, 4 << 20 // the runtime applies the percentage to at least minHeap
	return int(max(50, 100*minGrowth/max(liveBytes, minHeap)))
}
