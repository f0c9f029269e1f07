package checks

import "hecate/internal/health/counters"

// A call is sent again only after a timeout of many seconds, so even a few are felt.
var fsRetransmits = Check{
	Code: "fs-retransmits", Area: Storage, Fault: true, Hides: []Code{"io-wait", "straggler"}, needs: counters.ShareProbe,
	judge: func(e *Exam) {
		sum := 0.0
		paired(e.Now.Shares, e.Before.Shares, shareName, func(now, before counters.Share) {
			if resent := rise(now.Resent, before.Resent); resent > 0 {
				sum, e.Track.subject = sum+resent, now.Name
			}
		})
		resent := e.tally(sum)
		for _, share := range e.Now.Shares {
			if share.Name == e.Track.subject && resent.count >= 10 {
				e.report(Symptom{
					Severity: Warning, Subject: share.Name, Summary: "calls to " + share.Name + " time out", Since: resent.first, Latest: resent.last,
					Evidence: evidence("%s had to be sent again in the last 15m", count(resent.count, "call")),
					Cause:    "an overloaded file server, or packets lost on the way to it", Next: "if other nodes show it too, look at the server; if not, at this node's link",
					Command: shareStats(share), Remote: true,
				})
			}
		}
	},
}
