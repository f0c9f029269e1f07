package share

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// halfLife is how fast past use stops counting in the order of turns.
	halfLife = 6 * time.Hour
	// slotsPerCard is how many slots count as much as one card.
	slotsPerCard = 32
	// KeepUsage is how long hourly usage is kept.
	KeepUsage = 62 * 24 * time.Hour
)

// Amount is use over some time.
type Amount struct {
	CardSeconds float64 `cbor:"CardSeconds,omitempty" json:"card_seconds,omitempty"`
	CoreSeconds float64 `cbor:"CoreSeconds,omitempty" json:"core_seconds,omitempty"`
}

func (a Amount) plus(b Amount, times float64) Amount {
	return Amount{a.CardSeconds + times*b.CardSeconds, a.CoreSeconds + times*b.CoreSeconds}
}

// Plus returns the sum of two amounts.
func (a Amount) Plus(b Amount) Amount { return a.plus(b, 1) }

func (a Amount) weight() float64 { return a.CardSeconds*slotsPerCard + a.CoreSeconds }

// perSecond returns what the hold uses in a second. A part of a card counts by its share of the card's memory.
func (h Hold) perSecond() Amount {
	return Amount{CardSeconds: float64(len(h.Cards)) * cmp.Or(h.CardShare, 1), CoreSeconds: float64(h.Slots)}
}

// from returns when the hold's use stops being covered by a record that reaches to through.
func (h Hold) from(through time.Time) time.Time {
	if h.Since.After(through) {
		return h.Since
	}
	return through
}

// Recent is a user's use of a machine, in slot-seconds that halve every halfLife.
type Recent struct {
	Use float64   `cbor:"Use,omitempty" json:"use,omitempty"`
	At  time.Time `cbor:"At,omitzero" json:"at,omitzero"`
}

// With returns the use at a later time, given what has been held since.
func (r Recent) With(holds []Hold, now time.Time) Recent {
	use := r.Use * decay(now.Sub(r.At))
	for _, h := range holds {
		held := max(0, now.Sub(h.from(r.At)))
		use += h.perSecond().weight() * held.Seconds() * decay(held/2)
	}
	return Recent{Use: use, At: now.Round(0)}
}

func decay(age time.Duration) float64 { return math.Exp2(-max(0, age.Seconds()) / halfLife.Seconds()) }

// Usage is a user's use of a machine in each hour, up to the time Through.
type Usage struct {
	Hours   []Hour    `json:"hours"`
	Through time.Time `json:"through"`
}

// Hour is the use in one hour of the clock. First and Last bound the time in which that happened.
type Hour struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Amount
}

// Add brings the usage up to now, given what has been held since Through.
func (u *Usage) Add(holds []Hold, now time.Time) {
	now = now.Round(0)
	through := now.Add(-min(now.Sub(u.Through), KeepUsage))
	for _, h := range holds {
		for from := h.from(through).Round(0); from.Before(now); {
			to := from.Truncate(time.Hour).Add(time.Hour)
			if to.After(now) {
				to = now
			}
			u.addToHour(from, to, h.perSecond())
			from = to
		}
	}
	u.Through = now
	for len(u.Hours) > 0 && now.Sub(u.Hours[0].Last) > KeepUsage {
		u.Hours = u.Hours[1:]
	}
}

func (u *Usage) addToHour(from, to time.Time, perSecond Amount) {
	i, found := slices.BinarySearchFunc(u.Hours, from, func(h Hour, t time.Time) int {
		return h.First.Truncate(time.Hour).Compare(t.Truncate(time.Hour))
	})
	if !found {
		u.Hours = slices.Insert(u.Hours, i, Hour{First: from})
	}
	hour := &u.Hours[i]
	hour.Amount = hour.plus(perSecond, to.Sub(from).Seconds())
	if from.Before(hour.First) {
		hour.First = from
	}
	if to.After(hour.Last) {
		hour.Last = to
	}
}

// Since returns the use from a time on. Of the hour that has that time, it takes a proportional part.
func (u *Usage) Since(t time.Time) (sum Amount) {
	for _, hour := range u.Hours {
		if hour.Last.After(t) && hour.Last.After(hour.First) {
			sum = sum.plus(hour.Amount, min(1, hour.Last.Sub(t).Seconds()/hour.Last.Sub(hour.First).Seconds()))
		}
	}
	return sum
}

// Recent returns the usage as it counts in the order of turns.
func (u *Usage) Recent() Recent {
	r := Recent{At: u.Through}
	for _, hour := range u.Hours {
		r.Use += hour.weight() * decay(u.Through.Sub(hour.Last)+hour.Last.Sub(hour.First)/2)
	}
	return r
}
