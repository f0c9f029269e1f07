package scheduler

import (
	"math"
	"time"
)

const (
	// halfLife is the time after which past use counts half.
	halfLife = 6 * time.Hour
	// upfrontCharge is the use that is charged for a slot as soon as it is taken. It makes accounts take turns even
	// when many slots become free at once.
	upfrontCharge = time.Minute
)

// shares holds each account's use of the swarm, by account name.
type shares map[string]charged

type charged struct {
	used  float64 // slot-seconds, decayed up to the time at
	slots int     // held now
	at    time.Time
}

// decay returns the weight, from 1 down to 0, of use that lies this far in the past.
func decay(elapsed time.Duration) float64 {
	return math.Exp2(-max(0, elapsed.Seconds()) / halfLife.Seconds())
}

// accrued returns the decayed use, in slot-seconds, of slots that were held for a period that ends now.
func accrued(slots int, held time.Duration) float64 {
	return float64(slots) * halfLife.Seconds() / math.Ln2 * (1 - decay(held))
}

// asOf returns the charge brought forward to now.
func (s charged) asOf(now time.Time) charged {
	elapsed := now.Sub(s.at)
	return charged{used: s.used*decay(elapsed) + accrued(s.slots, elapsed), slots: s.slots, at: now}
}

func (s shares) charge(account string, slots int, now time.Time) {
	current := s[account].asOf(now)
	current.slots += slots
	s[account] = current
}

func (s shares) chargePast(account string, slots int, work time.Duration, ended, now time.Time) {
	current := s[account].asOf(now)
	current.used += accrued(slots, work) * decay(now.Sub(ended))
	s[account] = current
}

// usage returns the value by which fair share orders accounts. The lowest goes first.
func (s shares) usage(account string, now time.Time) float64 {
	current := s[account].asOf(now)
	return current.used + float64(current.slots)*upfrontCharge.Seconds()
}
