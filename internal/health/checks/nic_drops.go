package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
)

// Every LAN has a trickle of frames that nobody wants, and those count as drops. Errors have no such excuse.
var nicDrops = Check{
	Code: "nic-drops", Area: Network, Grace: 10 * time.Second, Fault: true, needs: counters.InterfaceProbe, unit: percent,
	Hides: []Code{"tcp-retransmits", "fs-retransmits", "slow-link"},
	judge: func(e *Exam) {
		paired(e.Now.Interfaces, e.Before.Interfaces, interfaceName, func(now, before counters.Interface) {
			drops, errors, packets := e.rate(now.Drops, before.Drops), e.rate(now.Errors, before.Errors), e.rate(now.Packets, before.Packets)
			lost := e.measure(ratio(drops+errors, packets+drops+errors))
			if errors < 1 && (drops < 10 || !e.standsOut(lost, 0.001, 0.01)) {
				return
			}
			s := Symptom{
				Severity: Warning, Subject: now.Name, Summary: now.Name + " loses " + percent(lost) + " of its packets",
				Evidence: evidence("%s drops and %s errors on %s, beside %s good packets", perSecond(drops), perSecond(errors), now.Name, perSecond(packets)),
				Cause:    "receive buffers that overflow, or an MTU that differs from its neighbours'", Next: "compare its MTU with its peers', and enlarge its rings with `ethtool -G`",
				Command: "ip -s -s link show " + text.Quote(now.Name), Remote: true,
			}
			if errors >= 1 {
				s.Cause, s.Next = "a bad cable, transceiver or switch port", "reseat or replace the cable"
			}
			e.report(s)
		})
	},
}
