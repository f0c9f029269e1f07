package profile

import (
	"fmt"
	"slices"
	"strings"

	"hecate/internal/capacity/stats"
	"hecate/internal/render/units"
)

const (
	// kept is how many profiles a History holds: three months of daily ones.
	kept = 90
	// slower is the drop below a machine's own past that is more than noise.
	slower = 0.2
)

// History is a machine's profiles, oldest first.
type History []Profile

// Add returns the history with p as its newest. Of the profiles that have a
// caveat only the newest is kept, so they never crowd out clean ones.
func (h History) Add(p Profile) History { return stats.Push(h.clean(), p, kept) }

func (h History) clean() History {
	return slices.DeleteFunc(slices.Clone(h), func(p Profile) bool { return p.Caveat != "" })
}

// Baseline returns the newest clean profile or, failing that, the newest. A fast
// one borrows its disk and network figures from the newest full one.
func (h History) Baseline() (Profile, bool) {
	from := h.clean()
	if len(from) == 0 {
		from = h
	}
	if len(from) == 0 {
		return Profile{}, false
	}
	p := from[len(from)-1]
	for _, full := range slices.Backward(slices.Concat(h, from)) {
		if p.Fast && !full.Fast {
			p.DiskWrite, p.DiskRead, p.DiskFiles = full.DiskWrite, full.DiskRead, full.DiskFiles
			p.LatencyMS, p.NetworkMBps, p.Fast = full.LatencyMS, full.NetworkMBps, false
		}
	}
	return p, true
}

// Slowdown words how the baseline falls short of the median of the clean profiles
// before it, as in "compute 35% below its usual 812 GFLOPS". It is "" if it does not.
func (h History) Slowdown() string {
	clean := h.clean()
	if len(clean) < 2 {
		return ""
	}
	var drops []string
	for _, part := range []struct {
		name, unit string
		of         func(Profile) Figure
	}{
		{"compute", "GFLOPS", func(p Profile) Figure { return p.GFLOPS }},
		{"memory", "GB/s", func(p Profile) Figure { return p.MemoryGBps }},
		{"disk write", "MB/s", func(p Profile) Figure { return p.DiskWrite }},
		{"disk read", "MB/s", func(p Profile) Figure { return p.DiskRead }},
	} {
		var past []float64
		for _, p := range clean[:len(clean)-1] {
			if part.of(p).Known() {
				past = append(past, part.of(p).Value)
			}
		}
		// A figure that has always scattered must also fall out of its scatter.
		usual, now := stats.Quantile(past, 0.5), part.of(clean[len(clean)-1])
		if now.Known() && now.Value*(1+now.Spread) < (1-slower)*stats.Quantile(past, 0.25) {
			drops = append(drops, fmt.Sprintf("%s %s below its usual %s %s", part.name, units.Percent(1-now.Value/usual), units.Number(usual), part.unit))
		}
	}
	return strings.Join(drops, ", ")
}
