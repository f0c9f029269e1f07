package route

import (
	"strconv"

	"hecate/internal/render/units"
)

// maxMemoryFloor caps the floor, so that a large machine is not left a fifth empty.
const maxMemoryFloor = 2 * units.GB

// MemoryFloor returns the free memory, in bytes, below which the node takes no new job.
func (t *Table) MemoryFloor(n *Node) int64 {
	return min(int64(t.MemFreeMin*n.RAMGB.Value*float64(units.GB)), maxMemoryFloor)
}

// live is step 2.
func live(t *Table, n *Node, j *demand) finding {
	if n.NoRoom.Why != "" && j.Bulk >= n.NoRoom.From {
		return finding{NoDisk, "has no room: " + n.NoRoom.Why}
	}
	if n.Cluster != nil {
		return n.Cluster.live()
	} else if free := max(0, *n.Slots-n.SlotsUsed); free < j.Slots() {
		return finding{NoSlots, "has " + strconv.Itoa(free) + " of " + strconv.Itoa(*n.Slots) + " slots free, needs " + strconv.Itoa(j.Slots())}
	}
	if f := checkMemory(t, n, j); !f.passed() {
		return f
	}
	if n.Busy != "" {
		return finding{IsBusy, "is busy, " + n.Busy}
	}
	if f := checkCards(n, j); !f.passed() {
		return f
	}
	if r := n.Reserved; r != nil && !r.Admits(j.Job) {
		return finding{Reserved, "is reserved for job " + r.Job}
	}
	return finding{}
}

func checkMemory(t *Table, n *Node, j *demand) finding {
	if n.FreeMemory == nil {
		return finding{NoReading, "has no fresh reading of its memory"}
	}
	switch free, floor := max(0, *n.FreeMemory), t.MemoryFloor(n); {
	case free < j.Memory:
		return finding{LowMemory, "has " + units.Bytes(free) + " of memory free, needs " + units.Bytes(j.Memory)}
	case free < floor:
		return finding{LowMemory, "has " + units.Bytes(free) + " of memory free, below its floor of " + units.Bytes(floor)}
	}
	return finding{}
}

// Admits reports whether the job can start without delaying the reservation.
func (r *Reservation) Admits(job Job) bool {
	wants := job.Resources()
	return r.Outlasts(job) || wants.Slots <= r.Spare.Slots && wants.Memory <= r.Spare.Memory && wants.Cards <= r.Spare.Cards
}

// Outlasts reports whether the job's time limit guarantees that it is gone in time.
func (r *Reservation) Outlasts(job Job) bool { return job.Time > 0 && job.Time+Grace <= r.Within }
