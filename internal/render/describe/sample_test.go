package describe

import (
	"strings"
	"testing"
	"time"

	"hecate/internal/health/sampler"
	"hecate/internal/protocol/clientapi"
)

func TestKernelTimeIsBlamedOnMetadataCallsIfTheyBlockOften(t *testing.T) {
	for metadata, want := range map[float64]string{0.37: "sync less often", 0.02: "use a buffer"} {
		shares := map[sampler.State]float64{sampler.Computing: 1 - metadata, sampler.Metadata: metadata}
		sample := sampler.Sample{Kernel: 0.9, Shares: shares}
		if got := Sampled(clientapi.Sampled{Sample: sample}, time.Time{}).Next; !strings.Contains(got, want) {
			t.Errorf("with %g in metadata calls, the advice is %q", metadata, got)
		}
	}
}
