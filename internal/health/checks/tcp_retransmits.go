package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var tcpRetransmits = Check{
	Code: "tcp-retransmits", Area: Network, Grace: 20 * time.Second,
	Hides:       []Code{"slow-link"},
	needs:       counters.TCPProbe,
	formatLevel: percent,
	evaluate:    checkTCPRetransmits,
}

func checkTCPRetransmits(e *Evaluation) {
	resent := e.rate(e.Now.TCP.Resent, e.Before.TCP.Resent)
	sent := e.rate(e.Now.TCP.Sent, e.Before.TCP.Sent)
	share := ratio(resent, sent+resent)
	e.recordLevel(share)
	if resent < 5 || !e.isHigh(share, 0.01, 0.05) {
		return
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  percent(share) + " of TCP segments are retransmitted",
		Evidence: evidence("%s retransmits against %s new segments", perSecond(resent), perSecond(sent)),
		Cause:    "packets are lost in the network, not on the node's own interface: a congested switch, or weak Wi-Fi",
		Next:     "see which connections retransmit; if all of them do, check the node's uplink",
		Command:  "ss -tin | grep -B1 retrans",
		Remote:   true,
	})
}
