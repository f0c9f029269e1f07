package checks

import (
	"fmt"

	"hecate/internal/health/counters"
)

// One event may log many lines, so recurring means in several readings.
var kernelErrors = Check{
	Code: "kernel-errors", Area: Host, Fault: true, needs: counters.LogProbe,
	judge: func(e *Exam) {
		lines := 0.0
		for _, kind := range []counters.Trouble{counters.NetworkTrouble, counters.HangTrouble, counters.DiskTrouble, counters.HardwareTrouble} {
			if more := rise(e.Now.Log[kind].Count, e.Before.Log[kind].Count); more > 0 {
				lines, e.Track.subject = lines+more, string(kind)
			}
		}
		if logged, kind := e.tally(lines), e.Track.subject; logged.bursts >= 3 {
			e.report(Symptom{
				Severity: Warning, Subject: kind, Summary: "its kernel keeps logging " + kind + " errors", Since: logged.first, Latest: logged.last,
				Evidence: []string{fmt.Sprintf("%s at %d moments in the last 15m", count(logged.count, "line"), logged.bursts), "the last: " + e.Now.Log[counters.Trouble(kind)].Last},
				Cause:    "a part that is beginning to fail", Next: "read the log around them", Command: "journalctl -k -p warning -n 40 --no-pager", Remote: true,
			})
		}
	},
}
