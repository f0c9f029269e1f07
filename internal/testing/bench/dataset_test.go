//go:build linux

package bench

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/testing/testutil"
)

var datasetGB = flag.Int("dataset.gb", 10, "the size of BenchmarkDataset's data; the disk needs twice that")

func BenchmarkDataset(b *testing.B) {
	testutil.NeedProgram(b, "rsync")
	desk, peer := newPair(b)
	desk.Run(fmt.Sprintf("head -c 100M /dev/urandom >shard && mkdir data && "+
		"for i in $(seq %d); do cp shard data/$i; done; head -c %dM /dev/zero >data/large", *datasetGB*8, *datasetGB*224))
	timed := func(line string) time.Duration {
		peer.Run("rm -rf data; sync")
		desk.Run("hecate clean --yes peer; sync")
		begin := time.Now()
		desk.Run(line)
		return time.Since(begin)
	}
	var own, plain, synced []time.Duration
	for range 3 {
		own = append(own, timed("hecate run --data data true"))
		plain = append(plain, timed("rsync -a data plain: && ssh plain true"))
		synced = append(synced, timed("rsync -a data plain: && ssh plain sync -f data"))
	}
	reportRatio(b, "rsync", []time.Duration{stats.Quantile(own, 0.5), stats.Quantile(plain, 0.5)})
	b.ReportMetric(float64(stats.Quantile(own, 0.5))/float64(stats.Quantile(synced, 0.5)), "x-rsync+sync")
	b.ReportMetric(max(peakMB(b, desk, anyHecate), peakMB(b, peer, anyHecate)), "peak-MB")
}
