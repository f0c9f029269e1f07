package job

import (
	"slices"
	"time"
)

// GPUUse is what an attempt, or all of an array's tasks, did with their cards.
type GPUUse struct {
	// Cards names each card, as in "0 (RTX 3080)".
	Cards []string `cbor:"Cards,omitempty"`
	// Sampled is the time for which utilisation was read, added up over the cards. Busy is the part of it in which they
	// were computing.
	Sampled time.Duration `cbor:"Sampled,omitempty"`
	Busy    time.Duration `cbor:"Busy,omitempty"`
	// PeakVRAM is the most memory that was in use on one card, in bytes. Capacity is the memory that it could have
	// used there.
	PeakVRAM int64 `cbor:"PeakVRAM,omitempty"`
	Capacity int64 `cbor:"Capacity,omitempty"`
	// Shared is set if the utilisation may include other jobs' work on the same card.
	Shared bool `cbor:"Shared,omitempty"`
}

// Utilisation returns the mean utilisation as a fraction of 1, or false if it was never read.
func (u GPUUse) Utilisation() (float64, bool) {
	if u.Sampled <= 0 {
		return 0, false
	}
	return min(1, max(0, u.Busy.Seconds()/u.Sampled.Seconds())), true
}

// Plus returns the use of u and other together. u may be nil, and is not changed.
func (u *GPUUse) Plus(other GPUUse) *GPUUse {
	if u == nil {
		return &other
	}
	const maxCards = 16
	sum := *u
	for _, card := range other.Cards {
		if len(sum.Cards) < maxCards && !slices.Contains(sum.Cards, card) {
			sum.Cards = append(slices.Clip(sum.Cards), card)
		}
	}
	sum.Sampled, sum.Busy, sum.Shared = u.Sampled+other.Sampled, u.Busy+other.Busy, u.Shared || other.Shared
	if other.PeakVRAM >= u.PeakVRAM {
		sum.PeakVRAM, sum.Capacity = other.PeakVRAM, other.Capacity
	}
	return &sum
}
