package capacity

import (
	"slices"
	"time"
)

const (
	queueSteps = 60
	// lately is how far back saturation is looked for.
	lately = 5 * time.Minute
)

// stretch is a row's part of some buckets.
type stretch struct{ observed, queued, finished float64 }

func (r *Row) stretchOf(buckets ...Bucket) (s stretch) {
	for _, b := range buckets {
		s.observed += b.Observed
		for name, t := range b.Types {
			if r.Type == "" || name == r.Type {
				s.queued, s.finished = s.queued+t.Queued, s.finished+float64(t.Finished)
			}
		}
	}
	return s
}

func (s stretch) length() float64     { return ratio(s.queued, s.observed) }
func (s stretch) throughput() float64 { return ratio(s.finished, s.observed) }

// follow fills in the queue's length over time, and whether it is saturated.
func (r *Row) follow(buckets []Bucket) {
	if len(buckets) == 0 {
		return
	}
	begin, now := buckets[0].Start, buckets[len(buckets)-1].End
	r.Span, r.Queue = now.Sub(begin), slices.Repeat([]float64{-1}, queueSteps)
	step := func(t time.Time) int {
		return min(max(0, int(queueSteps*ratio(t.Sub(begin).Seconds(), r.Span.Seconds()))), queueSteps-1)
	}
	var backlog []Bucket // since the queue was last all but empty
	for _, b := range buckets {
		length := r.stretchOf(b).length()
		for i := step(b.Start); i <= step(b.End); i++ {
			r.Queue[i] = max(r.Queue[i], length)
		}
		if b.Observed < finest.Seconds()/2 {
			continue
		} else if backlog = append(backlog, b); length < 1 || now.Sub(b.End) > lately {
			backlog = nil
		}
	}
	third := len(backlog) / 3
	if third == 0 {
		return
	}
	first, middle, last := r.stretchOf(backlog[:third]...), r.stretchOf(backlog[third:len(backlog)-third]...), r.stretchOf(backlog[len(backlog)-third:]...)
	rises := first.length() < middle.length() && middle.length() < last.length() && last.length()-first.length() >= 3
	if r.Saturated = rises && last.throughput() <= 1.15*middle.throughput(); r.Saturated {
		r.Growth = (last.length() - first.length()) / (first.observed/2 + middle.observed + last.observed/2)
	}
}
