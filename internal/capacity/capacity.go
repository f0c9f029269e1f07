// Package capacity records the load on a swarm and estimates how much more the swarm can take. It does no I/O and
// reads no clock.
//
// A Ledger counts arrivals and completions in time buckets, which it merges as they age. A Report summarises the
// buckets of a time window, and models each job type as a Queue.
package capacity

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Resource is something that a swarm can run out of.
type Resource string

// The resources.
const (
	Slots    Resource = "slots"
	Memory   Resource = "memory"
	GPUs     Resource = "gpus"
	Transfer Resource = "transfer"
)

// Resources lists the resources in display order.
var Resources = [...]Resource{Slots, Memory, GPUs, Transfer}

// slotsIndex is the index of Slots in Resources and in Amounts.
const slotsIndex = 0

// Amounts holds one value for each of Resources. Memory is in bytes. Transfer is 1 while any file is being transferred.
type Amounts [len(Resources)]float64

// add adds other, multiplied by factor.
func (a *Amounts) add(other Amounts, factor float64) {
	for i := range a {
		a[i] += other[i] * factor
	}
}

// allTypes is the pseudo type name that stands for the jobs of every type together.
const allTypes = ""

// ratio returns part/whole, or zero if whole is not positive.
func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

// toDuration converts seconds to a duration, and caps values that would overflow.
func toDuration(seconds float64) time.Duration {
	return time.Duration(min(seconds, 9e9) * float64(time.Second))
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
