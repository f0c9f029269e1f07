package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
)

var nicDrops = Check{
	Code: "nic-drops", Area: Network, Grace: 10 * time.Second, Fault: true,
	Hides:       []Code{"tcp-retransmits", "fs-retransmits", "slow-link"},
	needs:       counters.InterfaceProbe,
	formatLevel: percent,
	evaluate:    checkNICDrops,
}

// checkNICDrops tolerates more drops than errors: every LAN carries some unwanted frames, and those count as drops.
func checkNICDrops(e *Evaluation) {
	e.eachInterface(func(now, before counters.Interface) {
		drops := e.rate(now.Drops, before.Drops)
		errors := e.rate(now.Errors, before.Errors)
		packets := e.rate(now.Packets, before.Packets)
		lost := ratio(drops+errors, packets+drops+errors)
		e.recordLevel(lost)
		if errors < 1 && (drops < 10 || !e.isHigh(lost, 0.001, 0.01)) {
			return
		}
		s := Symptom{
			Severity: Warning,
			Subject:  now.Name,
			Summary:  now.Name + " loses " + percent(lost) + " of its packets",
			Evidence: evidence("%s drops and %s errors on %s, against %s good packets",
				perSecond(drops), perSecond(errors), now.Name, perSecond(packets)),
			Cause:   "the receive buffers overflow, or the MTU differs from that of other machines on the network",
			Next:    "compare the MTU with other nodes, and enlarge the ring buffers with `ethtool -G`",
			Command: "ip -s -s link show " + text.Quote(now.Name),
			Remote:  true,
		}
		if errors >= 1 {
			s.Cause = "a bad cable, transceiver or switch port"
			s.Next = "reseat or replace the cable"
		}
		e.report(s)
	})
}
