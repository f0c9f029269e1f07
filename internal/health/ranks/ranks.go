// Package ranks compares the ranks of a parallel job with each other, and its runs at different sizes.
package ranks

import (
	"cmp"
	"fmt"
	"slices"

	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Part holds the samples from one node of a job.
type Part struct {
	Node  string
	Ranks []sampler.Rank
	GPU   *job.GPUUse
	// Error says why the node could not be sampled, or is empty.
	Error string
}

// Rank is one rank and its node.
type Rank struct {
	sampler.Rank
	Node string `cbor:"Node"`
	// GPU is what the job has done with the node's cards so far, or nil.
	GPU *job.GPUUse `cbor:"GPU,omitempty"`
}

// Verdict says which rank, if any, holds the others up.
type Verdict struct {
	// Ranks is in order of their numbers.
	Ranks []Rank `cbor:"Ranks"`
	// Slow is nil unless one rank stands out. Why is then the state that it loses its time in.
	Slow *Rank         `cbor:"Slow,omitempty"`
	Why  sampler.State `cbor:"Why,omitempty"`
	// Evidence compares that rank with the others.
	Evidence string `cbor:"Evidence,omitempty"`
	// Doubt says why the samples cannot tell whether the job is balanced, or is empty.
	Doubt string `cbor:"Doubt,omitempty"`
	// Imbalance is the time that the average rank waits for the busiest, as a fraction of the latter's. It is nil in doubt.
	Imbalance *float64 `cbor:"Imbalance,omitempty"`
}

// Blames reports whether r is the slow rank.
func (v *Verdict) Blames(r Rank) bool {
	return v.Slow != nil && v.Slow.Number == r.Number && v.Slow.Node == r.Node
}

// margin is the share of its time by which a rank must differ from the usual one to stand out.
const margin = 0.25

// Judge compares the samples of all a job's ranks.
func Judge(parts []Part) (v Verdict) {
	var unsampled []string
	for _, part := range parts {
		for _, rank := range part.Ranks {
			v.Ranks = append(v.Ranks, Rank{rank, part.Node, part.GPU})
		}
		if part.Error != "" {
			unsampled = append(unsampled, part.Node+" ("+part.Error+")")
		}
	}
	slices.SortStableFunc(v.Ranks, func(a, b Rank) int { return a.Number - b.Number })
	if len(v.Ranks) > 1 {
		v.blame()
	}
	switch {
	case len(unsampled) > 0:
		v.Doubt = "there is no sample from " + text.List(unsampled, 3)
	case len(v.Ranks) < 2:
		v.Doubt = "fewer than two ranks are running at present"
	case v.Slow == nil:
		v.Doubt = v.doubt()
	}
	unseen := v.Slow != nil && slices.Min(v.shares(notWaiting)) > 1-margin // a rank is slow, yet none is seen waiting
	if busy := v.shares(notWaiting); v.Doubt == "" && !unseen {
		v.Imbalance = new(Imbalance(busy))
	}
	return v
}

func notWaiting(r Rank) float64 { return 1 - r.Shares[sampler.OnPeers] }

func in(state sampler.State) func(Rank) float64 {
	return func(r Rank) float64 { return r.Shares[state] }
}

func (v *Verdict) shares(of func(Rank) float64) (all []float64) {
	for _, r := range v.Ranks {
		all = append(all, of(r))
	}
	return all
}

// blame looks first for a rank that does not wait while the others do. Where spinning hides their waiting, it looks for one
// that is alone in losing its time.
func (v *Verdict) blame() {
	for _, why := range []sampler.State{sampler.Stopped, sampler.OnPeers, sampler.OnData, sampler.Runnable} {
		measure := in(why)
		if why == sampler.OnPeers {
			measure = notWaiting
		}
		all := v.shares(measure)
		worst, usual := slices.Max(all), slices.Sorted(slices.Values(all))[(len(all)-1)/2]
		if worst-usual < margin {
			continue
		}
		v.Slow, v.Why = &v.Ranks[slices.Index(all, worst)], why
		if why == sampler.OnPeers {
			v.Why, usual = loss(*v.Slow), 1-usual
		}
		v.Evidence = fmt.Sprintf("it is %s for %s of its time, while the usual rank is %s for %s",
			v.Why, units.Percent(v.Slow.Shares[v.Why]), why, units.Percent(usual))
		return
	}
}

// loss returns the state that explains why a rank is slow. That is computing only if nothing else takes much of its time.
func loss(r Rank) sampler.State {
	others := []sampler.State{sampler.OnData, sampler.Runnable, sampler.Asleep, sampler.Stopped}
	worst := slices.MaxFunc(others, func(a, b sampler.State) int { return cmp.Compare(r.Shares[a], r.Shares[b]) })
	if r.Shares[worst] < margin {
		return sampler.Computing
	}
	return worst
}

// doubt says why a job in which no rank stands out may still be unbalanced, or returns "".
func (v *Verdict) doubt() string {
	waiting := v.shares(in(sampler.OnPeers))
	switch {
	case slices.Min(waiting) > 1-margin:
		return "every rank waits for its peers, so the network is the limit, or they are deadlocked"
	case slices.Min(v.shares(in(sampler.Stopped))) > margin:
		return "most ranks are stopped"
	case slices.Max(waiting)-slices.Min(waiting) >= margin:
		return "some ranks wait for their peers, but most do not"
	case slices.Min(v.shares(in(sampler.OnData))) > 1-margin || slices.Max(waiting) > 0.02:
		return ""
	case v.Ranks[0].GPU != nil:
		return "no rank is seen waiting, but one that waits on its card looks as if it computes"
	case v.Ranks[0].MPI:
		return "no rank is seen waiting, but one that spins on shared memory or InfiniBand looks as if it computes"
	}
	return ""
}

// Imbalance returns the fraction by which the mean of some loads falls short of the largest.
func Imbalance(loads []float64) float64 {
	sum, most := 0.0, slices.Max(loads)
	for _, load := range loads {
		sum += load
	}
	if most <= 0 {
		return 0
	}
	return 1 - sum/float64(len(loads))/most
}
