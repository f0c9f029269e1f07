package agent

import (
	"context"
	"errors"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/host/concurrent"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

const (
	// statusesPerReport keeps a report, with the tails of its logs, well within a frame.
	statusesPerReport = 64
	// queuedPerReport bounds the statuses of dropped attempts, which have no logs.
	queuedPerReport = 1024
	// pipelineReportDelay is how long a pipeline's statuses wait for more. They go at once if they fill a report, or
	// if the pipeline runs out.
	pipelineReportDelay = 50 * time.Millisecond
)

// session is one coordinator's control call. The registry's mu guards the filters, and factsDue and all after it.
type session struct {
	store   string
	cluster bool // the coordinator uses this host as a cluster's login host
	// samples and readings filter the load samples and the vitals, if the coordinator asked for fewer.
	samples, readings sparseFilter
	ctx               context.Context
	end               context.CancelFunc
	wake              chan struct{}

	// factsDue, loadDue and othersDue say which parts the next report must have.
	factsDue, loadDue, othersDue bool
	informed                     bool              // facts have been queued with a sample since the session began
	vitals                       *counters.Reading // nil unless a reading is pending
	changed                      []job.Key         // the attempts whose status is pending, oldest first
	isChanged                    map[job.Key]bool  // changed, as a set
	delay                        *time.Timer       // runs while a pipeline's statuses wait for more
	queued                       []agentapi.Status // of attempts that the agent has declined or dropped
	callers                      []agentapi.Caller // the jobs that wait to be answered
	// waiting is what the coordinator said at waitingAt.
	waiting   agentapi.Waiting
	waitingAt time.Time
	// heardAt is when its last order came. A session may stay open for hours after its coordinator's machine has died.
	heardAt time.Time
}

// sparseFilter, when on, passes the first three items and then every second one.
type sparseFilter struct {
	on   bool
	seen int
}

func (f *sparseFilter) passes() bool {
	f.seen++
	return !f.on || f.seen <= 3 || f.seen%2 == 1
}

// notify has a report sent now.
func (s *session) notify() { concurrent.Wake(s.wake) }

// markChanged puts an attempt's status in the next report.
func (s *session) markChanged(key job.Key) {
	if !s.isChanged[key] {
		s.isChanged[key] = true
		s.changed = append(s.changed, key)
	}
}

// sendStatus has an attempt's status sent now.
func (s *session) sendStatus(key job.Key) {
	s.markChanged(key)
	s.notify()
}

// queueStatus sends the status of an attempt that the agent does not keep.
func (s *session) queueStatus(status agentapi.Status) {
	s.queued = append(s.queued, status)
	s.othersDue = true
	s.notify()
}

// statusChanged has an attempt's status sent to its coordinator, if that is connected. The caller holds mu.
func (reg *registry) statusChanged(at *attempt) {
	s := reg.sessions[at.Store]
	if s == nil {
		return
	}
	moreToCome := at.TurnTimeout != 0 && at.pipeline != nil && len(at.pipeline.members) != 1
	if !moreToCome || len(s.changed) >= statusesPerReport {
		s.sendStatus(at.Key)
		return
	}
	s.markChanged(at.Key)
	if s.delay == nil {
		s.delay = time.AfterFunc(pipelineReportDelay, s.notify)
	}
}

// holdsChanged tells the other coordinators that an attempt took or freed resources. The caller holds mu.
func (reg *registry) holdsChanged(at *attempt) {
	for _, s := range reg.sessions {
		if s.store != at.Store {
			s.othersDue = true
			s.notify()
		}
	}
}

// control serves a coordinator's session: orders come in, and reports go out.
func (a *agent) control(
	ctx context.Context, first agentapi.Order, stream wire.Stream[agentapi.Order, agentapi.Report],
) error {
	s, welcome := a.join(ctx, first)
	defer a.leave(s)
	if err := stream.Send(agentapi.Report{Welcome: &welcome}); err != nil {
		return err
	}
	a.goroutines.Go(func() {
		for order := range stream.More {
			a.handleOrder(s, order)
		}
	})
	for {
		select {
		case <-s.ctx.Done():
			return errors.New("another connection from the same coordinator took over")
		case <-s.wake:
		}
		if err := stream.Send(a.storage.withLogs(a.report(s))); err != nil {
			return err
		}
	}
}

// join starts a session, and ends any earlier session of the same store.
func (a *agent) join(ctx context.Context, first agentapi.Order) (*session, agentapi.Welcome) {
	store, cluster := first.Store, first.Cluster
	a.ordersMu.Lock()
	defer a.ordersMu.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	if old := a.sessions[store]; old != nil {
		old.end()
	}
	s := &session{
		store: store, cluster: cluster, wake: make(chan struct{}, 1), isChanged: map[job.Key]bool{}, othersDue: true,
	}
	a.goroutines.Go(a.storage.tidyAreas)
	s.samples.on, s.readings.on = first.Sparse, first.Sparse
	s.ctx, s.end = context.WithCancel(ctx)
	// The last sample is fresh only if another coordinator is connected. Otherwise a new one is taken now.
	s.factsDue = a.load != nil
	s.loadDue = a.load != nil && len(a.sessions) > 0
	a.sessions[store] = s

	a.sharer.soon()
	if cluster {
		a.poller.pollSoon()
	} else {
		concurrent.Wake(a.joined)
	}
	if !s.loadDue || !cluster && !a.monitor.measured.Load() {
		s.factsDue = s.factsDue && cluster
		s.loadDue = false
		a.monitor.sampleSoon()
	}
	var welcome agentapi.Welcome
	welcome.Owed, welcome.Doubtful = a.storage.owed.list(store)
	for key := range a.attempts {
		if key.Store == store {
			welcome.Attempts = append(welcome.Attempts, key)
			s.markChanged(key)
		}
	}
	s.notify()
	return s, welcome
}

func (a *agent) leave(s *session) {
	s.end()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sessions[s.store] == s {
		delete(a.sessions, s.store)
		a.sharer.soon()
	}
}
