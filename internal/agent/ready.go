package agent

import (
	"slices"
	"time"

	"hecate/internal/job"
)

// A pipeline's tasks are made ready only shortly before they start, because a power cut loses every task that is ready.
// These durations are multiples of the time that a sync takes.
const (
	// A task longer than syncsPerLongTask waits for its own sync. Shorter ones are synced while an earlier one runs.
	syncsPerLongTask = 30
	// syncsPerBatch is the least work that one sync makes ready.
	syncsPerBatch = 5
)

// recordReady notes in the journal that the attempt may start. Until then, a reboot does not make the attempt lost.
func (a *agent) recordReady(at *attempt) (err error) {
	a.mu.Lock()
	ready := at.ready
	a.mu.Unlock()
	if !ready {
		err = a.recordBatch(at)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if next := at.pipeline.dueEarly(); next != nil && err == nil {
		next.readying = true
		a.goroutines.Go(func() { _ = a.recordBatch(next) }) // after a failure, next tries again at its turn
	}
	return err
}

// recordBatch makes an attempt ready, with any that follow it closely in its pipeline. The same sync saves the results
// of those before it.
func (a *agent) recordBatch(first *attempt) error {
	begin := time.Now()
	a.ordersMu.Lock()
	defer a.ordersMu.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	if first.ready || first.cancelled.Err() != nil { // it may have been given back, and its key offered again
		return nil
	}
	p := first.pipeline
	batch := p.batchFrom(first)
	record := change{Ready: keysOf(batch), Ended: p.takeEnded()}
	a.mu.Unlock()
	err := a.journal.record(record)
	a.mu.Lock()
	for _, at := range batch {
		at.ready = err == nil
	}
	if p != nil {
		p.syncTime = time.Since(begin)
	}
	return err
}

// outlasts reports whether that many of the pipeline's tasks take at least as long as that many syncs. It assumes so
// until a task has been timed.
func (p *pipeline) outlasts(tasks, syncs int) bool {
	return p.taskTime <= 0 || time.Duration(tasks)*p.taskTime >= time.Duration(syncs)*p.syncTime
}

// dueEarly returns the member whose sync must begin now if the pipeline is not to wait for it, or nil. p may be nil.
func (p *pipeline) dueEarly() *attempt {
	if p == nil || p.outlasts(1, syncsPerLongTask) {
		return nil
	}
	i := slices.IndexFunc(p.members, func(at *attempt) bool { return !at.ready })
	if i < 1 || p.outlasts(i-1, 1) || !p.members[i].mayBeReadyEarly() || p.members[i].readying {
		return nil
	}
	return p.members[i]
}

// batchFrom returns the attempts that one sync makes ready. p may be nil.
func (p *pipeline) batchFrom(first *attempt) []*attempt {
	batch := []*attempt{first}
	if p == nil {
		return batch
	}
	for _, next := range p.members[slices.Index(p.members, first)+1:] {
		if p.outlasts(len(batch), syncsPerBatch) || !next.mayBeReadyEarly() {
			break
		}
		batch = append(batch, next)
	}
	return batch
}

func (at *attempt) mayBeReadyEarly() bool { return at.recorded && !at.ready && !stagesFiles(at.Offer) }

// takeEnded returns the results that are not in the journal yet. p may be nil.
func (p *pipeline) takeEnded() (ended []outcome) {
	if p != nil {
		ended, p.ended = p.ended, nil
	}
	return ended
}

// noteEnd keeps a member's result for the next sync. p may be nil.
func (p *pipeline) noteEnd(at *attempt) {
	if p != nil && !at.startedAt.IsZero() {
		p.taskTime = at.endedAt.Sub(at.startedAt)
		p.ended = append(p.ended, outcome{Key: at.Key, Began: at.startedAt, Result: at.result, LogSize: at.logSize})
	}
}

func keysOf(attempts []*attempt) (keys []job.Key) {
	for _, at := range attempts {
		keys = append(keys, at.Key)
	}
	return keys
}
