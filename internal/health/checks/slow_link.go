package checks

import (
	"fmt"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

var slowLink = Check{
	Code: "slow-link", Area: Network, Grace: 20 * time.Second,
	SharedNext:  "check the queue machine's own link",
	formatLevel: duration,
	evaluate: func(e *Evaluation) {
		checkLinkSpeed(e)
		checkRoundTrip(e)
	},
}

func checkLinkSpeed(e *Evaluation) {
	for _, i := range e.Now.Interfaces {
		if i.Speed <= 0 || i.Speed >= i.Fastest {
			continue
		}
		e.report(Symptom{
			Severity: Warning,
			Subject:  i.Name,
			Summary:  fmt.Sprintf("%s has fallen to %d Mb/s", i.Name, i.Speed),
			Evidence: evidence("%s runs at %d Mb/s, but ran at %d Mb/s before", i.Name, i.Speed, i.Fastest),
			Cause:    "a damaged cable has made the link negotiate a lower speed",
			Next:     "replace the cable",
			Command:  "ethtool " + text.Quote(i.Name),
			Remote:   true,
		})
	}
}

// checkRoundTrip compares with the node's own baseline and not with its peers, because a distant node is always slower.
func checkRoundTrip(e *Evaluation) {
	if e.Local || e.RoundTrip == 0 {
		return
	}
	seconds := e.RoundTrip.Seconds()
	e.recordLevel(seconds)
	baseline, hasBaseline := e.History.Baseline.Level()
	unusual := hasBaseline && seconds >= max(0.1, outlierFactor*baseline)
	if seconds < 1 && !unusual {
		return
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  "a network round trip takes " + units.Duration(e.RoundTrip),
		Evidence: evidence("the median round trip over SSH is %s", units.Duration(e.RoundTrip)),
		Cause:    "a saturated link, weak Wi-Fi, or a route through a VPN",
		Next:     "look for a large transfer, and test the route to the node",
		Command:  "ss -tin",
		Remote:   true,
	})
}
