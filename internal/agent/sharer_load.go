package agent

import (
	"os"
	"slices"
	"time"

	"hecate/internal/host/proc"
	"hecate/internal/share"
	"hecate/profile"
)

// othersWork follows the load of the other users' jobs, which is not foreign.
type othersWork struct {
	// cpu is their CPU time so far, and byKeeper that of each keeper's tree at the time at.
	cpu      time.Duration
	byKeeper map[int]time.Duration
	at       time.Time
	// ownCards lists the cards on which this user has a process outside hecate.
	ownCards []string
}

// addOthers counts the other users' jobs as hecate's own load. It returns the memory that they have both reserved and
// put to use. cards is the last reading.
func (s *sharer) addOthers(own *profile.Own, cards []profile.GPU) (claimed int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w, byKeeper := &s.work, map[int]time.Duration{}
	period := min(time.Since(w.at), unwatchedPeriod)
	for _, h := range share.AllHolds(s.sharing()) {
		tree := keeperTree(h)
		var cpu time.Duration
		var memory int64
		for _, p := range tree {
			cpu, memory, own.PIDs[p.PID] = cpu+p.CPU+p.Reaped, memory+p.RSS, true
		}
		// A job that is new or hidden is taken to keep its slots busy.
		if before, known := w.byKeeper[h.Keeper]; known && cpu > 0 {
			w.cpu += max(0, cpu-before)
		} else {
			w.cpu += time.Duration(h.Slots) * period
		}
		if byKeeper[h.Keeper] = cpu; len(tree) == 0 && h.Keeper != 0 {
			ownAllOn(own, cards, h.Cards)
		}
		for _, card := range h.Cards {
			own.Cards[card] = true
		}
		own.Active, claimed = true, claimed+min(memory, h.Memory)
	}
	w.byKeeper, w.at = byKeeper, time.Now()
	own.CPU += w.cpu
	return claimed
}

// sharing returns the other users, unless all coordinators have turned sharing off.
func (s *sharer) sharing() []share.Member {
	if s.private {
		return nil
	}
	return s.others
}

// keeperTree returns the processes of a hold, or nil if they cannot be seen.
func keeperTree(h share.Hold) []proc.Process {
	if h.Keeper == 0 {
		return nil
	}
	return proc.Tree(h.Keeper)
}

// ownAllOn takes whatever runs on some cards for hecate's, as it must where /proc hides other users' processes.
func ownAllOn(own *profile.Own, cards []profile.GPU, held []string) {
	for _, card := range cards {
		for _, p := range card.Processes {
			own.PIDs[p.PID] = own.PIDs[p.PID] || slices.Contains(held, card.UUID)
		}
	}
}

// nameOwners says whose the foreign processes on the cards are. It returns the user's recent use of the node.
func (s *sharer) nameOwners(cards []profile.GPU) (recentUse float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unavailable != nil {
		return 0
	}
	s.work.ownCards = nil
	for _, card := range cards {
		for i, p := range card.Processes {
			if uid, known := proc.Owner(p.PID); known && !p.Own {
				if card.Processes[i].User = s.ledger.UserName(uid); uid == os.Getuid() && card.Foreign != "" {
					s.work.ownCards = append(s.work.ownCards, card.UUID)
				}
			}
		}
	}
	return s.me.Recent.With(s.me.Holds, time.Now()).Use
}
