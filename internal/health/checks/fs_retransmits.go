package checks

import "hecate/internal/health/counters"

var fsRetransmits = Check{
	Code: "fs-retransmits", Area: Storage, Fault: true,
	Hides:    []Code{"io-wait", "straggler"},
	needs:    counters.ShareProbe,
	evaluate: checkFSRetransmits,
}

// checkFSRetransmits has a low threshold, because each retransmission follows a timeout of many seconds.
func checkFSRetransmits(e *Evaluation) {
	total := 0.0
	e.eachShare(func(now, before counters.Share) {
		if resent := increase(now.Resent, before.Resent); resent > 0 {
			total += resent
			e.History.lastSubject = now.Name
		}
	})
	recent := e.countEvents(total)
	if recent.count < 10 {
		return
	}
	for _, share := range e.Now.Shares {
		if share.Name != e.History.lastSubject {
			continue
		}
		e.report(Symptom{
			Severity: Warning,
			Subject:  share.Name,
			Summary:  "calls to " + share.Name + " time out",
			Evidence: evidence("%s had to be sent again in the last 15m", count(recent.count, "call")),
			Cause:    "the file server is overloaded, or packets are lost on the way to it",
			Next:     "if other nodes have timeouts too, check the server; if not, check this node's network link",
			Command:  shareStatsCommand(share),
			Remote:   true,
			Since:    recent.first,
			Latest:   recent.last,
		})
	}
}
