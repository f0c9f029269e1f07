package route

import (
	"cmp"
	"slices"
	"strconv"

	"hecate/internal/render/units"
)

// maxMemoryFloor caps MemoryFloor, so that a large machine does not keep a fifth of its memory unused.
const maxMemoryFloor = 2 * units.GB

// MemoryFloor returns the free memory, in bytes, below which the node takes no new job.
func (t *Table) MemoryFloor(n *Node) int64 {
	return min(int64(t.MemFreeMin*n.RAMGB.Value*float64(units.GB)), maxMemoryFloor)
}

// checkLiveState is step 2: it checks that a node that passed the hard filters has room for the job now.
func checkLiveState(t *Table, n *Node, r *request) result {
	if n.NoRoom.Why != "" && r.Bulk >= n.NoRoom.From {
		return result{NoDisk, "has no room: " + n.NoRoom.Why}
	}
	if n.Cluster != nil {
		return n.Cluster.checkRoom()
	}
	if res := cmp.Or(checkBooking(n, r), checkSlots(n, r), checkPorts(n, r)); !res.passed() {
		return res
	}
	if n.dormant() && !n.Probed { // only its declared size is known
		return result{}
	}
	if res := checkMemory(t, n, r); !res.passed() {
		return res
	}
	if n.Busy != "" {
		return result{IsBusy, "is busy, " + n.Busy}
	}
	if n.Reclaimed != "" && r.Preemptible {
		return result{IsBusy, "is busy, " + n.Reclaimed}
	}
	if res := checkFreeCards(n, r); !res.passed() {
		return res
	}
	if n.Reserved != nil && !n.Reserved.Admits(r.Job) && !slices.Contains(r.Beside, n.Name) {
		return result{Reserved, "is reserved for job " + n.Reserved.Job}
	}
	return checkTurn(n, r)
}

func checkSlots(n *Node, r *request) result {
	free := max(0, *n.Slots-n.SlotsUsed)
	if free >= r.SlotsOn(*n.Slots) {
		return result{}
	}
	total, needed := strconv.Itoa(*n.Slots), strconv.Itoa(r.SlotsOn(*n.Slots))
	detail := "has " + strconv.Itoa(free) + " of " + total + " slots free, needs " + needed
	if n.Holders != "" { // a job that wants cards is told who has those
		detail += ": " + cmp.Or(r.explainOthersCards(n), n.Holders)
	}
	return result{NoSlots, detail}
}

func checkPorts(n *Node, r *request) result {
	for _, p := range r.Ports {
		if slices.Contains(n.PortsUsed, p.Remote) {
			return result{PortTaken, "has a job on port " + strconv.Itoa(p.Remote)}
		}
	}
	return result{}
}

func checkMemory(t *Table, n *Node, r *request) result {
	if n.FreeMemory == nil {
		return result{NoReading, "has no fresh reading of its memory"}
	}
	free, floor := max(0, *n.FreeMemory), t.MemoryFloor(n)
	switch {
	case free < r.Memory:
		short := "has " + units.Bytes(free) + " of memory free, needs " + units.Bytes(r.Memory)
		return result{LowMemory, withReason(short, n.Holders)}
	case free < floor:
		return result{LowMemory, "has " + units.Bytes(free) + " of memory free, below its floor of " + units.Bytes(floor)}
	}
	return result{}
}

// Admits reports whether the job can start without delaying the job that holds the reservation.
func (r *Reservation) Admits(job Job) bool {
	wants := job.Resources()
	fitsInSpare := wants.Slots <= r.Spare.Slots && wants.Memory <= r.Spare.Memory && wants.Cards <= r.Spare.Cards
	return !r.Clearing && (fitsInSpare && !job.Exclusive || r.Outlasts(job))
}

// Outlasts reports whether the job is sure to be out of the way when the reserved job is due to start: by its time
// limit, or because it will give way.
func (r *Reservation) Outlasts(job Job) bool {
	return job.Time > 0 && job.Limits().Longest() <= r.Within || job.Preemptible && job.Priority < r.Priority
}
