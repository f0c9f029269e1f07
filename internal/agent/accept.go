package agent

import (
	"fmt"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
	"hecate/route"
)

// accept takes on the offers that fit, and declines the rest. The whole batch is on disk before any of it starts.
// The caller holds ordersMu.
func (a *agent) accept(s *session, offers []agentapi.Offer) {
	batch := a.admitOffers(s, offers)
	batch = a.admitAmongUsers(batch, func(at *attempt, refusal string) {
		s.queueStatus(agentapi.Status{Key: at.Key, Phase: job.Declined, Reason: refusal})
	})
	if len(batch) == 0 {
		return
	}
	a.monitor.profiler.yield()
	err := a.recordAccepted(batch)
	refusal := agentapi.Status{Phase: job.Declined}
	if noRoom, full := retention.AsNoRoom(err, a.home.Machine); full {
		refusal.Reason, refusal.NoRoom = noRoom.Error(), &noRoom
	} else if err != nil {
		refusal.Reason = "cannot record jobs: " + text.LastLine(err.Error())
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	for _, at := range batch {
		if err == nil {
			a.launch(at)
			continue
		}
		a.drop(at)
		refusal.Key = at.Key
		s.queueStatus(refusal)
	}
}

// admitOffers reserves resources for the new offers that fit, and returns their attempts.
func (a *agent) admitOffers(s *session, offers []agentapi.Offer) (batch []*attempt) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, offer := range offers {
		if a.attempts[offer.Key] != nil {
			s.sendStatus(offer.Key)
		} else if refusal := a.refusal(s, offer); refusal != "" {
			s.queueStatus(agentapi.Status{Key: offer.Key, Phase: job.Declined, Reason: refusal})
		} else {
			batch = append(batch, a.admit(offer))
		}
	}
	return batch
}

// admitAmongUsers returns those of some admitted attempts that the node's other users leave room for. It drops each of
// the rest, with the attempts behind it in its pipeline, and calls refused with mu held. The caller holds ordersMu.
func (a *agent) admitAmongUsers(batch []*attempt, refused func(at *attempt, refusal string)) []*attempt {
	dropped := map[*attempt]bool{}
	a.sharer.admit(batch, func(head *attempt, refusal string) {
		a.mu.Lock()
		defer a.mu.Unlock()
		all := []*attempt{head}
		if head.pipeline != nil {
			all = slices.Clone(head.pipeline.members)
		}
		for _, at := range slices.Backward(all) {
			dropped[at] = true
			a.drop(at)
			refused(at, refusal)
		}
	})
	return slices.DeleteFunc(batch, func(at *attempt) bool { return dropped[at] })
}

// recordAccepted marks a batch's results as owed, and then syncs the batch to the journal.
func (a *agent) recordAccepted(batch []*attempt) error {
	for _, at := range batch {
		if err := a.storage.owed.add(at.Offer); err != nil {
			return err
		}
	}
	var record change
	a.mu.Lock()
	for _, at := range batch {
		entry := accepted{Offer: at.Offer, Boot: a.boot, Staging: stagesFiles(at.Offer), AwaitsTurn: at.awaitsTurn()}
		at.ready = entry.ready()
		record.Accepted = append(record.Accepted, entry)
	}
	a.mu.Unlock()
	return a.journal.record(record)
}

// stagesFiles reports whether getting an offer's files may take a while. A task that is sent ahead uses the files
// that its array already has here.
func stagesFiles(offer agentapi.Offer) bool {
	hasContent := offer.Bundle != blob.Bundle{} || offer.Checkpoint.From != blob.Blob{} || len(offer.Data) > 0
	return (hasContent || needsSoftware(&offer) || offer.Gang != nil) && offer.TurnTimeout == 0
}

// refusal says why the node cannot take an offer, or returns "". The caller holds mu.
func (a *agent) refusal(s *session, offer agentapi.Offer) string {
	onCluster := offer.Executor == route.Slurm
	switch {
	case offer.Store != s.store || strings.ContainsAny(offer.Store, "/."):
		return "was offered another coordinator's job"
	case a.executors[offer.Executor] == nil:
		return fmt.Sprintf("has no %s executor", offer.Executor)
	case onCluster != s.cluster || onCluster != (offer.Batch != nil):
		return "was offered a job for another kind of node"
	case onCluster || a.pipelines[pipelineKey{offer.Store, offer.Pipeline}] != nil: // it needs no resources of its own
		return ""
	}
	return a.shortage(offer)
}

// shortage names the resource that an offer lacks beside the attempts of all coordinators, or returns "".
func (reg *registry) shortage(offer agentapi.Offer) string {
	slots, memory := offer.Slots, offer.Memory
	vram := map[string]int64{}
	for at := range reg.active {
		if at.Batch != nil || at.awaitsTurn() {
			continue
		}
		slots += at.Slots
		memory += at.Memory
		for _, card := range at.Cards {
			if slices.Contains(offer.Cards, card) && (at.VRAM == 0 || offer.VRAM == 0) {
				return "its GPU went to another coordinator"
			}
			vram[card] += at.VRAM
		}
	}
	for _, card := range reg.facts.Host.GPUs {
		if slices.Contains(offer.Cards, card.UUID) && vram[card.UUID]+offer.VRAM > card.Total {
			return "its VRAM went to another coordinator"
		}
	}
	if slots > offer.NodeSlots {
		return "its slots went to another coordinator"
	}
	if ram := reg.facts.Host.RAM; offer.Memory > 0 && ram > 0 && memory > ram {
		return "its memory went to another coordinator"
	}
	return ""
}
