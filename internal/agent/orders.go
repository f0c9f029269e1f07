package agent

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
	"hecate/route"
)

// obey carries out an order, unless a newer session has taken this one's place:
// that one's welcome has already told the coordinator what was accepted.
func (a *agent) obey(s *session, order agentapi.Order) {
	a.orders.Lock()
	defer a.orders.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	a.release(s.store, order.Release)
	for _, owner := range order.Settled {
		if strings.HasPrefix(owner, s.store+"-") {
			a.debts.settle(owner)
		}
	}
	a.accept(s, order.Offers)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.giveBack(a.find(s.store, order.Revoke), nil)
	for _, at := range a.find(s.store, order.Cancel) {
		at.cancel()
		if at.rides() && !at.launched { // it ends at once, as it will never start
			at.launched = true
			a.tasks.Go(func() { a.run(at) })
		}
	}
	if order.Detail && s.cluster {
		a.surveyor.want()
	} else if order.Detail {
		a.monitor.wantDetail()
	}
}

// find returns a store's own attempts among keys. The caller holds mu.
func (a *agent) find(store string, keys []job.Key) (found []*attempt) {
	for _, key := range keys {
		if at := a.attempts[key]; at != nil && key.Store == store {
			found = append(found, at)
		}
	}
	return found
}

// accept takes on the offers that fit. All are on disk before any starts.
func (a *agent) accept(s *session, offers []agentapi.Offer) {
	var batch []*attempt
	var record change
	a.mu.Lock()
	for _, offer := range offers {
		if a.attempts[offer.Key] != nil {
			s.touch(offer.Key)
		} else if refusal := a.refusal(s, offer); refusal != "" {
			s.say(agentapi.Status{Key: offer.Key, Phase: job.Declined, Reason: refusal})
		} else {
			batch = append(batch, a.admit(offer))
			record.Accepted = append(record.Accepted, accepted{Offer: offer, Boot: a.boot, Staging: stagesFiles(offer)})
		}
	}
	a.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	a.monitor.profiler.yield()
	var err error
	for _, at := range batch {
		err = cmp.Or(err, a.debts.incur(at.Offer))
	}
	if err == nil {
		err = a.journal.record(record)
	}
	refusal := agentapi.Status{Phase: job.Declined}
	if noRoom, full := retention.AsNoRoom(err, a.home.Machine); full {
		refusal.Reason, refusal.NoRoom = noRoom.Error(), &noRoom
	} else if err != nil {
		refusal.Reason = "cannot record jobs: " + text.LastLine(err.Error())
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	for _, at := range batch {
		if refusal.Key = at.Key; err != nil {
			a.drop(at)
			s.say(refusal)
		} else {
			a.launch(at)
		}
	}
}

// stagesFiles reports whether getting an offer's files may take a while. One that is sent ahead has those of its array.
func stagesFiles(offer agentapi.Offer) bool {
	return offer.Bundle != blob.Bundle{} && offer.Patience == 0
}

// refusal says why the offer does not fit beside all coordinators' attempts, or returns "".
func (a *agent) refusal(s *session, offer agentapi.Offer) string {
	if offer.Store != s.store || strings.ContainsAny(offer.Store, "/.") {
		return "was offered another coordinator's job"
	} else if a.executors[offer.Executor] == nil {
		return fmt.Sprintf("has no %s executor", offer.Executor)
	} else if onCluster := offer.Executor == route.Slurm; onCluster != s.cluster || onCluster != (offer.Batch != nil) {
		return "was offered a job for another kind of node"
	} else if onCluster || a.pipelines[pipelineKey{offer.Store, offer.Pipeline}] != nil {
		return ""
	}
	slots, memory, vram := offer.Slots, offer.Memory, map[string]int64{}
	for at := range a.holding {
		if at.Batch != nil || at.rides() {
			continue
		}
		slots, memory = slots+at.Slots, memory+at.Memory
		for _, card := range at.Cards {
			if slices.Contains(offer.Cards, card) && (at.VRAM == 0 || offer.VRAM == 0) {
				return "its GPU went to another coordinator"
			}
			vram[card] += at.VRAM
		}
	}
	for _, card := range a.facts.Host.GPUs {
		if slices.Contains(offer.Cards, card.UUID) && vram[card.UUID]+offer.VRAM > card.Total {
			return "its VRAM went to another coordinator"
		}
	}
	if slots > offer.NodeSlots {
		return "its slots went to another coordinator"
	} else if ram := a.facts.Host.RAM; offer.Memory > 0 && ram > 0 && memory > ram {
		return "its memory went to another coordinator"
	}
	return ""
}

// giveBack lets go of the attempts whose commands have not begun. A coordinator that is away
// finds them missing when it returns. With noRoom they count as declined. The caller holds orders and mu.
func (a *agent) giveBack(attempts []*attempt, noRoom *retention.NoRoom) {
	attempts = slices.DeleteFunc(slices.Clone(attempts), func(at *attempt) bool { return at.committed || !a.holding[at] })
	// The journal comes first: a later agent must not start what was given back.
	if len(attempts) == 0 || a.journal.record(releaseOf(attempts)) != nil {
		return
	}
	for _, at := range attempts {
		at.cancel()
		at.launched = true
	}
	status := agentapi.Status{Phase: job.Revoked}
	if noRoom != nil {
		status = agentapi.Status{Phase: job.Declined, Reason: noRoom.Error(), NoRoom: noRoom}
	}
	for _, at := range attempts {
		if !at.Plan.Array {
			a.debts.settle(at.Plan.Owner)
		}
		if a.drop(at); a.sessions[at.Store] != nil {
			status.Key = at.Key
			a.sessions[at.Store].say(status)
		}
	}
}

func releaseOf(attempts []*attempt) (record change) {
	for _, at := range attempts {
		record.Released = append(record.Released, at.Key)
	}
	return record
}

// release forgets finished attempts. Their logs and files stay.
func (a *agent) release(store string, keys []job.Key) {
	a.mu.Lock()
	done := slices.DeleteFunc(a.find(store, keys), func(at *attempt) bool { return at.phase != job.Finished })
	a.mu.Unlock()
	if len(done) == 0 {
		return
	}
	for _, at := range done {
		a.tidy(at)
	}
	if a.journal.record(releaseOf(done)) != nil { // its disk is full
		time.AfterFunc(time.Second, func() {
			a.orders.Lock()
			defer a.orders.Unlock()
			if a.ctx.Err() == nil {
				a.release(store, keys)
			}
		})
		return
	}
	for _, at := range done {
		exec.Forget(at.dir) // only now: with the journal's entry and no claim, a later agent would start it again
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, at := range done {
		a.drop(at)
	}
}

// forgetReleased deletes the claims of attempts that an earlier agent died while it released. The caller holds mu.
func (a *agent) forgetReleased() {
	live := map[string]bool{}
	for _, at := range a.attempts {
		live[at.dir] = true
	}
	entries, _ := os.ReadDir(a.home.Path("jobs"))
	for _, entry := range entries {
		if dir := exec.AttemptOf(a.home.Path("jobs", entry.Name())); !entry.IsDir() && !live[dir] {
			exec.Forget(dir)
		}
	}
}

// recover takes up what an earlier agent had accepted.
func (a *agent) recover() {
	a.orders.Lock()
	defer a.orders.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.forgetReleased()
	for _, entry := range a.journal.entries() {
		at := a.admit(entry.Offer)
		at.adopt()
		result, ended := exec.Recorded(at.dir)
		if !a.debts.has(at.Plan.Owner) {
			_ = a.debts.incur(at.Offer) // an agent of version 1.0 kept no such record
		}
		if entry.Staging && !at.adopted && !ended && entry.Boot != a.boot { // it never began, so it can be routed again
			if a.giveBack([]*attempt{at}, nil); a.holding[at] {
				a.launch(at)
			}
			a.tasks.Go(func() { at.volume.areas.Discard(at.Plan.Owner) }) // it may be half laid out
			continue
		}
		if at.Batch != nil { // a cluster outlives its login host, and may have more to say of a result
			ended = ended && !exec.Handed(at.dir)
		} else if !ended && entry.Boot != a.boot {
			result, ended = exec.Result{Ending: exec.Lost, Note: "the node restarted before it ended"}, true
		}
		if at.wrote = ended && keepsFiles(at); ended {
			at.logSize = joblog.Size(at.dir)
			a.finish(at, result)
		} else {
			a.launch(at)
		}
	}
}
