package findings

import (
	"slices"
	"time"
)

// How far apart two symptoms may begin and still count as one event.
const (
	// eventSpread is for symptoms whose checks know when they began, such as a node's going silent.
	eventSpread = 15 * time.Second
	// noticeSpread is for the others, which show only once a node's jobs run into the problem.
	noticeSpread = time.Minute
)

// onset is when a symptom began. The zero value means that it was already there when its node was first checked.
type onset struct {
	at     time.Time
	spread time.Duration
}

func (n *nodeState) onsetOf(o *observation) onset {
	switch watched := o.firstSeen.Sub(n.watchedSince); {
	case !o.Onset.IsZero():
		return onset{o.Onset, eventSpread}
	case !o.Since.IsZero():
		return onset{o.began(), eventSpread}
	case watched >= 0 && watched < eventSpread:
		return onset{}
	}
	return onset{o.firstSeen, noticeSpread}
}

// splitByOnset finds the most candidates that began together. Those whose onset is unknown may have begun with any.
func splitByOnset(group []candidate) (together, apart []candidate) {
	var onsets []onset
	for _, c := range group {
		if !c.onset.at.IsZero() {
			onsets = append(onsets, c.onset)
		}
	}
	slices.SortFunc(onsets, func(a, b onset) int { return a.at.Compare(b.at) })
	var best onset
	for first, last, most := 0, 0, 0; last < len(onsets); last++ {
		for !onsets[first].includes(onsets[last]) {
			first++
		}
		if last-first+1 > most {
			best, most = onsets[first], last-first+1
		}
	}
	for _, c := range group {
		if c.onset.at.IsZero() || best.includes(c.onset) {
			together = append(together, c)
		} else {
			apart = append(apart, c)
		}
	}
	return together, apart
}

// includes reports whether another onset is within the spread that follows this one.
func (o onset) includes(other onset) bool {
	return !other.at.Before(o.at) && other.at.Sub(o.at) <= o.spread
}
