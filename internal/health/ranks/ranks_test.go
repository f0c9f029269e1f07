package ranks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"hecate/internal/health/sampler"
)

type shares = map[sampler.State]float64

func TestJudge(t *testing.T) {
	busy, waiting := shares{sampler.Computing: 1}, shares{sampler.Computing: 0.3, sampler.OnPeers: 0.7}
	even := shares{sampler.Computing: 0.9, sampler.OnPeers: 0.1}
	for name, c := range map[string]struct {
		ranks []shares
		want  string
	}{
		"more work":         {[]shares{waiting, busy, waiting}, "1 computing"},
		"starved":           {[]shares{waiting, {sampler.Computing: 0.5, sampler.Runnable: 0.5}}, "1 waiting for a core"},
		"spinning hides it": {[]shares{busy, busy, {sampler.Computing: 0.4, sampler.OnData: 0.6}}, "2 blocked on data"},
		"stopped":           {[]shares{{sampler.Stopped: 1}, busy}, "0 stopped"},
		"balanced":          {[]shares{even, even, even}, "balanced"},
		"all starved alike": {slices.Repeat([]shares{{sampler.Computing: 0.4, sampler.Runnable: 0.5, sampler.OnPeers: 0.1}},
			3), "balanced"},
		"all spin or compute": {[]shares{busy, busy}, "no rank is seen waiting"},
		"deadlocked":          {[]shares{{sampler.OnPeers: 1}, {sampler.OnPeers: 1}}, "every rank waits"},
		"one waits for many":  {[]shares{waiting, even, even}, "some ranks wait"},
		"alone":               {[]shares{busy}, "fewer than two"},
	} {
		var parts []Part
		for i, s := range c.ranks {
			parts = append(parts, Part{Node: strconv.Itoa(i), Ranks: []sampler.Rank{{Number: i, Shares: s, MPI: true}}})
		}
		v := Judge(parts)
		got := cmp.Or(v.Doubt, "balanced")
		if v.Slow != nil {
			got = v.Slow.Node + " " + string(v.Why)
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestScaling(t *testing.T) {
	var got []string
	for _, s := range Scaling([]Run{{4, 8, 50 * time.Second}, {1, 2, 100 * time.Second}, {2, 4, 55 * time.Second}}) {
		got = append(got, fmt.Sprintf("%d %.2f %.2f %t", s.Nodes, s.Speedup, s.Efficiency, s.Pays))
	}
	if want := []string{"1 1.00 1.00 true", "2 1.82 0.91 true", "4 2.00 0.50 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
