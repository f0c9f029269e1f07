package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/units"
)

var ibCongestion = Check{
	Code: "ib-congestion", Area: Network, Grace: 30 * time.Second,
	Hides:       []Code{"straggler"},
	needs:       counters.InfiniBandProbe,
	formatLevel: func(level float64) string { return units.Number(level) + " wait ticks per word sent" },
	evaluate:    checkIBCongestion,
}

// checkIBCongestion measures waiting relative to the data sent, because the length of a tick differs between adapters.
func checkIBCongestion(e *Evaluation) {
	const bytesPerWord = 4
	e.eachPort(func(now, before counters.Port) {
		waitTicks := e.rate(now.Waited, before.Waited)
		words := e.rate(now.Sent, before.Sent)
		discards := e.rate(now.Discards, before.Discards)
		ticksPerWord := waitTicks / max(words, 1e6)
		e.recordLevel(ticksPerWord)
		if discards < 1 && !e.isHigh(ticksPerWord, 0.2, 1) {
			return
		}
		e.report(Symptom{
			Severity: Warning,
			Subject:  now.Name,
			Summary:  "InfiniBand port " + now.Name + " is congested",
			Evidence: evidence("%s counts %s wait ticks and %s discarded packets while sending %s",
				now.Name, perSecond(waitTicks), perSecond(discards), bytesPerSecond(bytesPerWord*words)),
			Cause:   "a congested fabric, or one slow receiver that many nodes send to",
			Next:    "compare the port counters across nodes to find the slow receiver",
			Command: "grep . /sys/class/infiniband/*/ports/*/counters/port_xmit_*",
			Remote:  true,
		})
	})
}
