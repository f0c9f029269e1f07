package agent

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/profile"
)

// idleCard is the utilisation that a card shows when it only drives a display.
const idleCard = 0.02

// gpuMeter adds up an attempt's use of its cards.
type gpuMeter struct {
	// use is replaced, never written to. It is nil before the first sample.
	use *job.GPUUse
	at  time.Time
	// working is set if the last sample found the attempt using a card. idleSince is zero unless the samples since then
	// have found that it uses none.
	working   bool
	idleSince time.Time
}

// add takes a sample of the node's cards. pids are the attempt's processes.
func (m *gpuMeter) add(now time.Time, claim job.Claim, cards []profile.GPU, pids []int) {
	period := min(now.Sub(m.at), unwatchedPeriod)
	if m.at.IsZero() {
		period = shortestPeriod
	}
	m.at, m.working = now, false
	read := false
	for i, card := range cards {
		if !slices.Contains(claim.Cards, card.UUID) {
			continue
		}
		use := job.GPUUse{
			Cards: []string{fmt.Sprintf("%d (%s)", i, card.Name)}, Shared: claim.VRAM > 0,
			Capacity: cmp.Or(claim.VRAM, card.Total), PeakVRAM: vramOf(card, pids, claim.VRAM == 0),
		}
		if card.Live && card.Utilisation != nil {
			use.Sampled, use.Busy = period, time.Duration(*card.Utilisation*float64(period))
			read = true
			m.working = m.working || *card.Utilisation > idleCard && (!use.Shared || use.PeakVRAM > 0)
		}
		m.use = m.use.Plus(use)
	}
	if m.working || !read {
		m.idleSince = time.Time{}
	} else if m.idleSince.IsZero() {
		m.idleSince = now
	}
}

// vramOf returns the memory that some processes use on a card. If the driver does not list them, as in a container,
// all that is in use counts for a job that has the whole card.
func vramOf(card profile.GPU, pids []int, whole bool) (used int64) {
	for _, p := range card.Processes {
		if slices.Contains(pids, p.PID) {
			used += p.Memory
		}
	}
	if used == 0 && whole && card.Used != nil && !card.Unified {
		return *card.Used
	}
	return used
}

// meterCards adds a sample to the meter of each running attempt that has cards, and the meters' totals to the sample.
func (reg *registry) meterCards(load *agentapi.Load, pids map[*attempt][]int) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for i := range load.Attempts {
		if at := reg.attempts[load.Attempts[i].Key]; at != nil && reg.active[at] && len(at.Cards) > 0 {
			at.gpu.add(time.Now(), at.Claim, load.GPUs, pids[at])
			load.Attempts[i].GPU = at.gpu.use
			if !at.gpu.idleSince.IsZero() {
				load.Attempts[i].CardsIdle = time.Since(at.gpu.idleSince)
			}
		}
	}
}
