package checks

import "hecate/internal/health/counters"

var flappingLink = Check{
	Code: "flapping-link", Area: Network, Fault: true,
	Hides:      []Code{"tcp-retransmits", "slow-link", "nic-drops"},
	SharedNext: "check the queue machine's own link, and then the switch",
	evaluate:   checkFlappingLink,
}

func checkFlappingLink(e *Evaluation) {
	losses := increase(e.Disconnects, e.History.lastCounter)
	e.History.lastCounter = e.Disconnects
	e.eachInterface(func(now, before counters.Interface) {
		losses = max(losses, increase(now.CarrierChanges, before.CarrierChanges)/2) // a loss is two changes: down and up
	})
	recent := e.countEvents(losses)
	if recent.count < 3 {
		return
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  "the network link keeps dropping",
		Evidence: evidence("the carrier or the SSH connection was lost %s in the last 15m", count(recent.count, "time")),
		Cause:    "a loose cable, weak Wi-Fi, or power saving on the network interface",
		Next:     "reseat the cable, or turn off power saving on the interface",
		Command:  "grep . /sys/class/net/*/carrier_changes",
		Remote:   true,
		Since:    recent.first,
		Latest:   recent.last,
	})
}
