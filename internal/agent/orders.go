package agent

import (
	"slices"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/files/retention"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// handleOrder carries out an order. It ignores one from a session that has been replaced, because the new session's
// welcome has already told the coordinator what was accepted.
func (a *agent) handleOrder(s *session, order agentapi.Order) {
	a.ordersMu.Lock()
	defer a.ordersMu.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	a.release(s.store, order.Release)
	for _, owner := range order.Settled {
		if strings.HasPrefix(owner, s.store+"-") {
			a.storage.owed.settle(owner)
			for _, v := range a.storage.volumes.list() { // the receipt that does this too may have been lost
				v.areas.EndHold(owner)
			}
		}
	}
	if order.Orphan != nil && !strings.ContainsAny(s.store, "/.") {
		a.setOrphan(s.store, *order.Orphan)
	}
	a.accept(s, order.Offers)
	a.mu.Lock()
	defer a.mu.Unlock()
	s.heardAt = time.Now()
	a.giveBack(a.find(s.store, order.Revoke), nil)
	for _, at := range a.find(s.store, order.Cancel) {
		at.cancel()
		if at.awaitsTurn() && !at.launched { // do not wait for its turn: run ends it without starting it
			at.launched = true
			a.goroutines.Go(func() { a.run(at) })
		}
	}
	for _, adjustment := range order.Adjust {
		for _, at := range a.find(s.store, []job.Key{adjustment.Key}) {
			adjustment.Preempt = adjustment.Preempt || at.adjustment.Preempt
			at.adjustment = adjustment
			a.sharer.soon()
			at.adjust()
		}
	}
	for _, signalling := range order.Signals {
		for _, at := range a.find(s.store, []job.Key{signalling.Key}) {
			if process, ok := at.process.(exec.Interactive); ok {
				process.Signal(signalling.Signal)
			}
		}
	}
	a.applyToGangs(s.store, order)
	if order.Waiting != nil {
		s.othersDue = s.othersDue || s.waiting.Private != order.Waiting.Private
		s.waiting, s.waitingAt = *order.Waiting, time.Now()
		a.sharer.soon()
	}
	if order.Detail && s.cluster {
		a.poller.pollSoon()
	} else if order.Detail {
		a.monitor.wantDetail()
	}
}

// giveBack returns to their coordinator the attempts whose commands have not begun. An absent coordinator finds them
// missing when it returns. With noRoom they are reported as declined. The caller holds ordersMu and mu.
func (a *agent) giveBack(attempts []*attempt, noRoom *retention.NoRoom) {
	tooLate := func(at *attempt) bool { return at.committed || !a.active[at] }
	attempts = slices.DeleteFunc(slices.Clone(attempts), tooLate)
	// The journal comes first: a later agent must not start what was given back.
	if len(attempts) == 0 || a.journal.record(change{Released: keysOf(attempts)}) != nil {
		return
	}
	for _, at := range attempts {
		at.cancel()
		at.launched = true // so that its pipeline does not launch it when the one before it is dropped
	}
	status := agentapi.Status{Phase: job.Revoked}
	if noRoom != nil {
		status = agentapi.Status{Phase: job.Declined, Reason: noRoom.Error(), NoRoom: noRoom}
	}
	for _, at := range attempts {
		if !at.Plan.Array {
			a.storage.owed.settle(at.Plan.Owner)
		}
		a.drop(at)
		if s := a.sessions[at.Store]; s != nil {
			status.Key = at.Key
			s.queueStatus(status)
		}
	}
}

// release forgets finished attempts. Their logs and files stay. The caller holds ordersMu.
func (a *agent) release(store string, keys []job.Key) {
	a.mu.Lock()
	done := slices.DeleteFunc(a.find(store, keys), func(at *attempt) bool { return at.phase != job.Finished })
	a.mu.Unlock()
	if len(done) == 0 {
		return
	}
	for _, at := range done {
		a.storage.tidy(at)
	}
	if a.journal.record(change{Released: keysOf(done)}) != nil { // the disk is full, so try again later
		time.AfterFunc(time.Second, func() {
			a.ordersMu.Lock()
			defer a.ordersMu.Unlock()
			if a.ctx.Err() == nil {
				a.release(store, keys)
			}
		})
		return
	}
	// The claims go only now: a later agent would start an attempt that is in the journal and has no claim.
	for _, at := range done {
		exec.Forget(at.dir)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, at := range done {
		a.drop(at)
	}
}
