package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var tcpRetransmits = Check{
	Code: "tcp-retransmits", Area: Network, Grace: 20 * time.Second, Hides: []Code{"slow-link"}, needs: counters.TCPProbe, unit: percent,
	judge: func(e *Exam) {
		resent, sent := e.rate(e.Now.TCP.Resent, e.Before.TCP.Resent), e.rate(e.Now.TCP.Sent, e.Before.TCP.Sent)
		if share := e.measure(ratio(resent, sent+resent)); resent >= 5 && e.standsOut(share, 0.01, 0.05) {
			e.report(Symptom{
				Severity: Warning, Summary: "it sends " + percent(share) + " of its TCP segments again",
				Evidence: evidence("%s retransmits beside %s new segments", perSecond(resent), perSecond(sent)),
				Cause:    "packets are lost beyond its own interface: a congested switch, or weak Wi-Fi", Next: "see which connections retransmit; if it is all of them, look at its uplink",
				Command: "ss -tin | grep -B1 retrans", Remote: true,
			})
		}
	},
}
