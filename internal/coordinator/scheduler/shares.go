package scheduler

import (
	"math"
	"time"
)

const (
	// halfLife is how quickly an account's past use stops counting.
	halfLife = 6 * time.Hour
	// advance is how long a slot is charged for the moment that it is taken, so that
	// accounts take turns even when many slots come free at once.
	advance = time.Minute
)

// shares holds each account's use of the swarm.
type shares map[string]share

type share struct {
	used  float64 // slot-seconds, decayed to at
	slots int     // held now
	at    time.Time
}

func decay(over time.Duration) float64 {
	return math.Exp2(-max(0, over.Seconds()) / halfLife.Seconds())
}

// accrued returns the decayed use of slots that were held for a time that has just ended.
func accrued(slots int, held time.Duration) float64 {
	return float64(slots) * halfLife.Seconds() / math.Ln2 * (1 - decay(held))
}

func (s share) advanced(now time.Time) share {
	elapsed := now.Sub(s.at)
	return share{used: s.used*decay(elapsed) + accrued(s.slots, elapsed), slots: s.slots, at: now}
}

func (s shares) charge(account string, slots int, now time.Time) {
	current := s[account].advanced(now)
	current.slots += slots
	s[account] = current
}

func (s shares) chargePast(account string, slots int, work time.Duration, ended, now time.Time) {
	current := s[account].advanced(now)
	current.used += accrued(slots, work) * decay(now.Sub(ended))
	s[account] = current
}

// usage returns what orders accounts: the least goes first.
func (s shares) usage(account string, now time.Time) float64 {
	current := s[account].advanced(now)
	return current.used + float64(current.slots)*advance.Seconds()
}
