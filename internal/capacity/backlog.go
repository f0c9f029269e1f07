package capacity

import (
	"slices"
	"time"
)

// Present is how the jobs and tasks of one type stand now.
type Present struct {
	Running int64 `cbor:"Running,omitempty"`
	// Backlog counts those that wait for room. Held counts those that wait for a time, another job or their release.
	Backlog int64 `cbor:"Backlog,omitempty"`
	Held    int64 `cbor:"Held,omitempty"`
	// Lacking counts, for each of Resources, the part of the backlog that waits for it.
	Lacking Amounts `cbor:"Lacking,omitzero"`
	// Longest is how long the oldest of the running ones has run.
	Longest time.Duration `cbor:"Longest,omitempty"`
}

// Waiting is what the state of one type is worked out from.
type Waiting struct {
	Present
	// Foreseen is when the last of the waiting jobs starts whose start follows from time limits or history, or zero.
	Foreseen time.Duration
	// Lines holds the other waiting jobs, and the running ones: first those without cards, and then those with.
	Lines [2]Line
}

// Line is jobs that take turns on the same servers.
type Line struct {
	Waiting int64
	// Ages holds how long each of the running ones has run.
	Ages []time.Duration
}

func (p *Present) add(other Present) {
	p.Running += other.Running
	p.Backlog += other.Backlog
	p.Held += other.Held
	p.Longest = max(p.Longest, other.Longest)
	p.Lacking.add(other.Lacking, 1)
}

// Shortage returns the resource that most of the backlog waits for. It returns false if most of it waits for something
// else, such as a node that is down or an array's own limit.
func (p Present) Shortage() (Resource, bool) {
	most := slices.Max(p.Lacking[:])
	lacking := 0.0
	for _, count := range p.Lacking {
		lacking += count
	}
	return Resources[slices.Index(p.Lacking[:], most)], most > 0 && 2*lacking >= float64(p.Backlog)
}

// recentService returns the mean service time of about the last count jobs of a type, or zero if none has finished.
func recentService(jobType string, buckets []Bucket, count int64) time.Duration {
	var service Moments
	for _, b := range slices.Backward(buckets) {
		if t := b.Types[jobType]; t != nil {
			service.merge(t.Service)
		}
		if service.Count >= count {
			break
		}
	}
	return toDuration(service.mean())
}

// flow is a backlog's work, and the servers that work it off.
type flow struct {
	seconds float64
	servers int
	// unknown is set if some of the work is of a type of which no job has ended.
	unknown bool
}

// flowOf counts as servers only the running jobs that are like the recent ones. One that has far outlasted those frees
// its server at no known time.
func flowOf(l Line, service time.Duration) flow {
	f := flow{seconds: float64(l.Waiting) * service.Seconds(), unknown: l.Waiting > 0 && service == 0}
	for _, age := range l.Ages {
		if service > 0 && age <= 2*service+time.Second {
			f.servers++
		}
	}
	return f
}

// clearing estimates when the last waiting job starts, and reports whether foreseen decided that. It returns zero if that
// is not known.
func clearing(flows [2]flow, foreseen time.Duration) (clears time.Duration, byLimits bool) {
	for _, f := range flows {
		if f.unknown || f.seconds > 0 && f.servers == 0 {
			return 0, false
		}
		clears = max(clears, toDuration(ratio(f.seconds, float64(f.servers))))
	}
	return max(clears, foreseen), foreseen > clears
}

// addPresent fills in each row's Now, Clears and ClearsByLimits. A backlog is taken to keep the servers that it has.
func (r *Report) addPresent(byType map[string]Waiting, buckets []Bucket) {
	var all [2]flow
	var foreseen, slowest time.Duration
	for i := range r.Types {
		row, w := &r.Types[i], byType[r.Types[i].Type]
		service := recentService(row.Type, buckets, max(1, w.Running))
		var flows [2]flow
		for line := range flows {
			f := flowOf(w.Lines[line], service)
			flows[line] = f
			all[line] = flow{all[line].seconds + f.seconds, all[line].servers + f.servers, all[line].unknown || f.unknown}
		}
		row.Now = w.Present
		row.Clears, row.ClearsByLimits = clearing(flows, w.Foreseen)
		r.Swarm.Now.add(w.Present)
		foreseen, slowest = max(foreseen, w.Foreseen), max(slowest, row.Clears)
	}
	if clears, byLimits := clearing(all, foreseen); clears > 0 { // the types may not be able to use each other's servers
		r.Swarm.Clears, r.Swarm.ClearsByLimits = max(clears, slowest), byLimits && clears >= slowest
	}
}
