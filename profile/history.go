package profile

import (
	"fmt"
	"slices"
	"strings"

	"hecate/internal/capacity/stats"
	"hecate/internal/render/units"
)

const (
	// maxProfiles is the size of a History: three months of daily profiles.
	maxProfiles = 90
	// slowdownThreshold is how far a figure must fall below its past values to count as more than noise.
	slowdownThreshold = 0.2
)

// History is a machine's profiles, oldest first.
type History []Profile

// Add returns the history with p appended. It drops older profiles that have a caveat, so that those never displace
// clean ones.
func (h History) Add(p Profile) History { return stats.Push(h.clean(), p, maxProfiles) }

func (h History) clean() History {
	return slices.DeleteFunc(slices.Clone(h), func(p Profile) bool { return p.Caveat != "" })
}

// Baseline returns the newest clean profile, or the newest profile if none is clean. If that is a fast profile, the
// disk and network figures come from the newest full one, preferably a clean one.
func (h History) Baseline() (Profile, bool) {
	candidates := h.clean()
	if len(candidates) == 0 {
		candidates = h
	}
	if len(candidates) == 0 {
		return Profile{}, false
	}
	p := candidates[len(candidates)-1]
	for _, full := range slices.Backward(slices.Concat(h, candidates)) {
		if p.Fast && !full.Fast {
			p.DiskWrite, p.DiskRead, p.DiskFiles = full.DiskWrite, full.DiskRead, full.DiskFiles
			p.LatencyMS, p.NetworkMBps = full.LatencyMS, full.NetworkMBps
			p.Fast = false
		}
	}
	return p, true
}

// trackedFigure is a figure that Slowdown compares over time.
type trackedFigure struct {
	name, unit string
	of         func(Profile) Figure
}

var trackedFigures = []trackedFigure{
	{"compute", "GFLOPS", func(p Profile) Figure { return p.GFLOPS }},
	{"memory", "GB/s", func(p Profile) Figure { return p.MemoryGBps }},
	{"disk write", "MB/s", func(p Profile) Figure { return p.DiskWrite }},
	{"disk read", "MB/s", func(p Profile) Figure { return p.DiskRead }},
}

// Slowdown describes the figures of the newest clean profile that are well below those of the earlier clean ones,
// as in "compute 35% below its usual 812 GFLOPS". The usual value is the median. It returns "" if there are none.
func (h History) Slowdown() string {
	clean := h.clean()
	if len(clean) < 2 {
		return ""
	}
	earlier, newest := clean[:len(clean)-1], clean[len(clean)-1]
	var drops []string
	for _, tracked := range trackedFigures {
		if drop := tracked.describeDrop(earlier, newest); drop != "" {
			drops = append(drops, drop)
		}
	}
	return strings.Join(drops, ", ")
}

func (t trackedFigure) describeDrop(earlier History, newest Profile) string {
	var past []float64
	for _, p := range earlier {
		if f := t.of(p); f.Known() {
			past = append(past, f.Value)
		}
	}
	// Compare the top of the new spread with the past lower quartile, so that a noisy figure raises no alarm.
	now := t.of(newest)
	dropped := now.Known() && now.Value*(1+now.Spread) < (1-slowdownThreshold)*stats.Quantile(past, 0.25)
	if !dropped {
		return ""
	}
	usual := stats.Quantile(past, 0.5)
	return fmt.Sprintf("%s %s below its usual %s %s",
		t.name, units.Percent(1-now.Value/usual), units.Number(usual), t.unit)
}
