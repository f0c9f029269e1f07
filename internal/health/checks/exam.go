package checks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Exam is one run of one check.
type Exam struct {
	Swarm *Swarm
	// Node is nil for a check of the swarm.
	*Node
	// Now and Before are successive readings of one boot, for a check that runs on readings. Now came at Arrived.
	Now, Before *counters.Reading
	Arrived     time.Time
	Track       *Track
	// Peers returns the median level of the other nodes, if any has one.
	Peers func() (float64, bool)

	Verdict
}

// Verdict is what an exam found.
type Verdict struct {
	// Unchecked says why it could not tell. That is never health.
	Unchecked string
	Symptoms  []Symptom
}

// Run carries out an exam.
func (c *Check) Run(e *Exam) Verdict {
	e.Verdict, e.Track.Measured = Verdict{}, false
	if c.needs != "" {
		e.Unchecked = cmp.Or(e.Now.Lacks(c.needs), e.Before.Lacks(c.needs))
	}
	if e.Unchecked == "" {
		c.judge(e)
	}
	slices.SortStableFunc(e.Symptoms, func(a, b Symptom) int { return int(b.Severity - a.Severity) })
	if c.unit != nil && len(e.Symptoms) > 0 {
		if context := e.context(c.unit); context != "" {
			e.Symptoms[0].Evidence = slices.Insert(e.Symptoms[0].Evidence, min(1, len(e.Symptoms[0].Evidence)), context)
		}
	}
	e.Track.learn(e.Swarm.Now, e.Symptoms)
	return e.Verdict
}

// context gives "usually 2% here, and 1% on its peers".
func (e *Exam) context(unit func(float64) string) string {
	usual, known := e.Track.Usual.Level()
	switch peers, compared := e.Peers(); {
	case known && compared:
		return "usually " + unit(usual) + " here, and now " + unit(peers) + " on its peers"
	case known:
		return "usually " + unit(usual) + " here"
	case compared:
		return "now " + unit(peers) + " on its peers"
	}
	return ""
}

func (e *Exam) report(s Symptom) { e.Symptoms = append(e.Symptoms, s) }

// measure records the check's level, and returns it. Of several, the highest stands.
func (e *Exam) measure(level float64) float64 {
	if !e.Track.Measured || level > e.Track.Level {
		e.Track.Level, e.Track.Measured = level, true
	}
	return level
}

// outlier is how many times its own past and its peers a level must be to stand out.
const outlier = 4

// standsOut reports whether a level is bad anywhere, or else is above a floor and
// far above both the node's own past and its peers, as far as those are known.
func (e *Exam) standsOut(level, floor, bad float64) bool {
	if level >= bad || level < floor {
		return level >= bad
	}
	usual, known := e.Track.Usual.Level()
	peers, compared := e.Peers()
	return (known || compared) && level >= outlier*max(usual, peers)
}

// seconds is the time between the readings.
func (e *Exam) seconds() float64 { return (e.Now.Uptime - e.Before.Uptime).Seconds() }

// rise returns how far a counter has risen. One that was reset has not.
func rise[T uint64 | float64 | time.Duration](now, before T) float64 {
	return float64(now - min(now, before))
}

// rate returns a counter's rise a second.
func (e *Exam) rate(now, before uint64) float64 { return rise(now, before) / e.seconds() }

// share returns the part of the time between the readings that a total of time has risen by.
func (e *Exam) share(now, before time.Duration) float64 {
	return min(1, rise(now, before)/float64(time.Second)/e.seconds())
}

// cpu returns the share of all cores' time that went to one thing.
func (e *Exam) cpu(part func(counters.CPU) float64) float64 {
	return ratio(rise(part(e.Now.CPU), part(e.Before.CPU)), rise(e.Now.CPU.Total(), e.Before.CPU.Total()))
}

func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

// paired calls each with the two readings of every thing that is in both.
func paired[T any](now, before []T, name func(T) string, each func(now, before T)) {
	for _, thing := range now {
		if i := slices.IndexFunc(before, func(old T) bool { return name(old) == name(thing) }); i >= 0 {
			each(thing, before[i])
		}
	}
}

func diskName(d counters.Disk) string           { return d.Name }
func interfaceName(i counters.Interface) string { return i.Name }
func portName(p counters.Port) string           { return p.Name }
func shareName(s counters.Share) string         { return s.Name }

// severity is critical if that holds, and otherwise a warning.
func severity(critical bool) Severity {
	if critical {
		return Critical
	}
	return Warning
}

func evidence(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

func perSecond(rate float64) string      { return units.Number(rate) + "/s" }
func bytesPerSecond(rate float64) string { return units.Bytes(int64(rate)) + "/s" }
func duration(seconds float64) string {
	return units.Duration(time.Duration(seconds * float64(time.Second)))
}
func count(n float64, noun string) string { return text.Count(int(n), noun) }

// percent keeps the digits of a small share: "34%", "0.4%".
func percent(fraction float64) string {
	if fraction >= 0.095 {
		return units.Percent(fraction)
	}
	return units.Number(100*fraction) + "%"
}

// Commands that several checks advise.
const (
	topCPU    = "ps -eo pid,user,pcpu,nlwp,comm --sort=-pcpu | head"
	topMemory = "free -h; ps -eo pid,user,rss,comm --sort=-rss | head"
	blocked   = "ps -eo state,pid,user,wchan:24,comm | grep ^D"
)
