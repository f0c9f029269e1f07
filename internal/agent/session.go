package agent

import (
	"context"
	"errors"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/host/concurrent"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

const (
	// statusesPerReport keeps a report, tails included, well within a frame.
	statusesPerReport = 64
	mostSaid          = 1024
	// gathering is how long news of a pipeline waits for more, unless it fills a report or the pipeline runs out.
	gathering = 50 * time.Millisecond
)

// session is one coordinator's control call. The agent's mu guards what is pending.
type session struct {
	store   string
	cluster bool // as in its first order
	// samples and readings thin those out, if that order asked for it.
	samples, readings thinner
	ctx               context.Context
	end               context.CancelFunc
	wake              chan struct{}

	facts, load, others bool
	informed            bool // it has had facts from a sample of its own time
	vitals              *counters.Reading
	touched             map[job.Key]bool
	order               []job.Key // of touched
	gather              *time.Timer
	said                []agentapi.Status // of attempts that the agent does not keep
}

// thinner lets every other one pass, after the first few.
type thinner struct {
	on   bool
	seen int
}

func (t *thinner) passes() bool {
	t.seen++
	return !t.on || t.seen <= 3 || t.seen%2 == 1
}

func (s *session) notify() { concurrent.Wake(s.wake) }

func (s *session) touch(key job.Key) {
	s.note(key)
	s.notify()
}

func (s *session) note(key job.Key) {
	if !s.touched[key] {
		s.touched[key], s.order = true, append(s.order, key)
	}
}

func (s *session) say(status agentapi.Status) {
	s.said, s.others = append(s.said, status), true
	s.notify()
}

// touch has an attempt's status sent to its coordinator. The caller holds mu.
func (a *agent) touch(at *attempt) {
	switch s := a.sessions[at.Store]; {
	case s == nil:
	case at.Patience == 0 || at.pipeline == nil || len(at.pipeline.members) == 1 || len(s.order) >= statusesPerReport:
		s.touch(at.Key)
	default:
		if s.note(at.Key); s.gather == nil {
			s.gather = time.AfterFunc(gathering, s.notify)
		}
	}
}

// holdsChanged tells the other coordinators that an attempt took or freed resources.
func (a *agent) holdsChanged(at *attempt) {
	for _, s := range a.sessions {
		if s.store != at.Store {
			s.others = true
			s.notify()
		}
	}
}

func (a *agent) control(ctx context.Context, first agentapi.Order, stream wire.Stream[agentapi.Order, agentapi.Report]) error {
	s, welcome := a.join(ctx, first)
	defer a.leave(s)
	if err := stream.Send(agentapi.Report{Welcome: &welcome}); err != nil {
		return err
	}
	a.tasks.Go(func() {
		for order := range stream.More {
			a.obey(s, order)
		}
	})
	for {
		select {
		case <-s.ctx.Done():
			return errors.New("another connection from the same coordinator took over")
		case <-s.wake:
		}
		if err := stream.Send(a.withLogs(a.report(s))); err != nil {
			return err
		}
	}
}

func (a *agent) join(ctx context.Context, first agentapi.Order) (*session, agentapi.Welcome) {
	store, cluster := first.Store, first.Cluster
	a.orders.Lock()
	defer a.orders.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	if old := a.sessions[store]; old != nil {
		old.end()
	}
	s := &session{store: store, cluster: cluster, wake: make(chan struct{}, 1), touched: map[job.Key]bool{}, others: true}
	a.tasks.Go(a.tidyAreas)
	s.samples.on, s.readings.on = first.Sparse, first.Sparse
	s.ctx, s.end = context.WithCancel(ctx)
	// While anyone is connected the last sample is fresh; otherwise one is taken now.
	s.facts, s.load = a.load != nil, a.load != nil && len(a.sessions) > 0
	if a.sessions[store] = s; cluster {
		a.surveyor.want()
	} else {
		concurrent.Wake(a.joined)
	}
	if !s.load || !cluster && !a.monitor.measured.Load() {
		s.facts, s.load = s.facts && cluster, false
		a.monitor.hurry()
	}
	var welcome agentapi.Welcome
	welcome.Owed, welcome.Doubtful = a.debts.of(store)
	for key := range a.attempts {
		if key.Store == store {
			welcome.Attempts = append(welcome.Attempts, key)
			s.note(key)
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
	}
}

// report collects what is pending for a session.
func (a *agent) report(s *session) (r agentapi.Report) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s.facts {
		r.Facts = new(a.facts)
	}
	if s.load {
		r.Load = a.load
	}
	if r.Vitals, s.vitals = s.vitals, nil; s.others {
		r.Others = new(a.holdsOfOthers(s.store))
	}
	said := min(len(s.said), mostSaid)
	if r.Statuses, s.said, s.facts, s.load, s.others = s.said[:said:said], s.said[said:], false, false, false; len(s.said) > 0 {
		s.notify()
	}
	if s.gather != nil {
		s.gather.Stop()
	}
	for s.gather = nil; len(s.order) > 0; s.order = s.order[1:] {
		if len(r.Statuses) >= statusesPerReport {
			s.notify()
			break
		}
		if delete(s.touched, s.order[0]); a.attempts[s.order[0]] != nil {
			r.Statuses = append(r.Statuses, a.attempts[s.order[0]].status())
		}
	}
	return r
}

func (a *agent) holdsOfOthers(store string) []agentapi.Hold {
	holds := []agentapi.Hold{}
	for at := range a.holding {
		if at.Store == store || at.Batch != nil || at.rides() {
			continue
		}
		hold := agentapi.Hold{Claim: at.Claim}
		if !at.startedAt.IsZero() {
			hold.Elapsed = time.Since(at.startedAt)
		}
		holds = append(holds, hold)
	}
	return holds
}

// withLogs adds the end of each finished attempt's log.
func (a *agent) withLogs(r agentapi.Report) agentapi.Report {
	for i := range r.Statuses {
		if status := &r.Statuses[i]; status.LogSize > 0 {
			status.Tail, _ = joblog.Tail(a.dirOf(status.Key)) // the result matters more than its tail
		}
	}
	return r
}
