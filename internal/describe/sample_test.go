package describe

import (
	"strings"
	"testing"
	"time"

	"hecate/internal/activity"
	"hecate/internal/api"
)

func TestTimeInTheKernelIsPutDownToTheCallsThatWereSeenToBlock(t *testing.T) {
	for metadata, want := range map[float64]string{0.37: "sync less often", 0.02: "use a buffer"} {
		sample := activity.Sample{Kernel: 0.9, Shares: map[activity.State]float64{activity.Computing: 1 - metadata, activity.Metadata: metadata}}
		if got := Sampled(api.Sampled{Sample: sample}, time.Time{}).Next; !strings.Contains(got, want) {
			t.Errorf("with %g in metadata calls, the advice is %q", metadata, got)
		}
	}
}
