package checks

import (
	"fmt"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// A node that has always been far away is not slow, so its round trip is set against its own past.
var slowLink = Check{
	Code: "slow-link", Area: Network, Grace: 20 * time.Second, unit: duration, Shared: "check this machine's own link",
	judge: func(e *Exam) {
		for _, i := range e.Now.Interfaces {
			if i.Speed > 0 && i.Speed < i.Fastest {
				e.report(Symptom{
					Severity: Warning, Subject: i.Name, Summary: fmt.Sprintf("%s has fallen to %d Mb/s", i.Name, i.Speed),
					Evidence: evidence("%s runs at %d Mb/s, and has run at %d", i.Name, i.Speed, i.Fastest),
					Cause:    "a damaged cable, for which the link has settled on a lower speed", Next: "replace the cable", Command: "ethtool " + text.Quote(i.Name), Remote: true,
				})
			}
		}
		if e.Local || e.Trip == 0 {
			return
		}
		usual, known := e.Track.Usual.Level()
		if trip := e.measure(e.Trip.Seconds()); trip >= 1 || known && trip >= max(0.1, outlier*usual) {
			e.report(Symptom{
				Severity: Warning, Summary: "a round trip to it takes " + units.Duration(e.Trip), Evidence: evidence("the median round trip over SSH is %s", units.Duration(e.Trip)),
				Cause: "a full link, weak Wi-Fi, or a route through a VPN", Next: "look for a large transfer, and try the path", Command: "ss -tin", Remote: true,
			})
		}
	},
}
