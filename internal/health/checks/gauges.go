package checks

import (
	"fmt"
	"time"

	"hecate/internal/render/units"
)

// Aspect is a row of the map of nodes: a part of a machine, the checks that cover it, and the levels by which nodes are
// compared.
type Aspect struct {
	Name  string
	Codes []Code
	// Gauges begins with the one to show for a node that does not stand out.
	Gauges []Gauge
}

// Gauge is the level of one check, as a means of comparing nodes. A node stands out if its level is at least floor, and
// at least factor times the median of the other nodes.
type Gauge struct {
	Code          Code
	floor, factor float64
	format        func(float64) string
	// noun follows the formatted level.
	noun string
}

// StandsOut reports whether a level is unusual beside that of the node's peers.
func (g Gauge) StandsOut(level, peers float64) bool {
	return level >= g.floor && level >= g.factor*peers
}

// Format returns a level with its unit, as in "12%".
func (g Gauge) Format(level float64) string { return g.format(level) }

// Describe says what a level measures, as in "12% waiting for I/O".
func (g Gauge) Describe(level float64) string { return g.format(level) + " " + g.noun }

// Noun says what the gauge measures.
func (g Gauge) Noun() string { return g.noun }

func celsius(level float64) string { return fmt.Sprintf("%.0f C", level) }

// skewSeconds leaves out what the time in transit alone explains.
func skewSeconds(level float64) string {
	return units.Duration(time.Duration(level * float64(time.Second)).Round(100 * time.Millisecond))
}

// Aspects lists the rows of the map.
var Aspects = [...]Aspect{
	{
		"CPU",
		[]Code{
			"throttled", "cpu-hog", "run-queue", "cpu-steal", "system-time", "numa-remote", "oversubscribed",
			"slow-benchmark",
		},
		[]Gauge{
			{"cpu-hog", 0.4, outlierFactor, units.Percent, "used outside hecate"},
			{"cpu-steal", 0.05, outlierFactor, percent, "stolen by its host"},
			{"system-time", 0.25, outlierFactor, percent, "in the kernel"},
		},
	},
	{
		"memory",
		[]Code{"swapping", "memory-pressure", "oom-kills", "ecc-errors"},
		[]Gauge{
			{"memory-pressure", 0.02, outlierFactor, units.Percent, "waiting for memory"},
			{"swapping", 0.2 * float64(units.MB), outlierFactor, bytesPerSecond, "swapped"},
		},
	},
	{
		"disk",
		[]Code{
			"io-wait", "disk-saturated", "tiny-writes", "disk-full", "inodes-full", "mount-hung", "mount-readonly",
			"metadata-storm", "fs-retransmits", "lustre-imbalance",
		},
		[]Gauge{
			{"disk-full", 0.8, 1.3, percent, "full"},
			{"io-wait", 0.1, outlierFactor, percent, "waiting for I/O"},
		},
	},
	{
		"network",
		[]Code{
			"nic-drops", "tcp-retransmits", "ib-link", "ib-errors", "ib-congestion", "slow-link", "flapping-link", "slow-dns",
		},
		[]Gauge{
			{"slow-link", 0.01, outlierFactor, duration, "for a round trip"},
			{"tcp-retransmits", 0.01, outlierFactor, percent, "sent again"},
		},
	},
	{
		"GPU",
		[]Code{"gpu-throttled", "gpu-errors", "card-idle", "card-intruder"},
		[]Gauge{{"gpu-throttled", 80, 1.2, celsius, "on the hottest card"}},
	},
	{
		"clock",
		[]Code{"clock-skew"},
		[]Gauge{{"clock-skew", 1, outlierFactor, skewSeconds, "from the queue's clock"}},
	},
}

// FormatLevel formats a point of the trend of a check.
func FormatLevel(code Code, level float64) string {
	for _, aspect := range Aspects {
		for _, g := range aspect.Gauges {
			if g.Code == code {
				return g.format(level)
			}
		}
	}
	if check := Find(code); check != nil && check.formatLevel != nil {
		return check.formatLevel(level)
	}
	return units.Number(level)
}
