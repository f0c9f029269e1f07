package agent

import (
	"errors"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"hecate/internal/host/concurrent"
	"hecate/internal/host/ledger"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/share"
)

// The time between two looks at the ledger: while the user waits for the node, while there are other users, while
// there are none, and while nothing depends on it.
const (
	waitingPeriod = 40 * time.Millisecond
	sharedPeriod  = 200 * time.Millisecond
	alonePeriod   = time.Second
	dormantPeriod = 30 * time.Second
)

// usagePeriod is the least time between two writes of the usage.
const usagePeriod = 2 * time.Second

// sharer is the part of an agent that shares the node with other users. It publishes what the agent holds and its
// coordinators wait for, and tells them what the others do.
type sharer struct {
	agent *agent
	wake  chan struct{}
	// name identifies the node in the ledger. It is the same for all its users, and tells nothing of the node.
	name string
	// unavailable says why there is no ledger, or is nil.
	unavailable error

	// mu guards the rest. It is taken after the agent's ordersMu, and before its mu.
	mu      sync.Mutex
	ledger  *ledger.Ledger
	machine share.Machine
	// me is as of the last step, and published as of the last write.
	me        share.Member
	published share.State
	others    []share.Member
	troubles  []share.Trouble
	turns     share.Turns
	// begun is set after the first step. private is set while the agent takes no part.
	begun, private bool
	// blocker names the user who keeps the common lock, or is empty.
	blocker string
	// failure is why the last write failed.
	failure error

	usage share.Usage
	// usageDue is set if a hold has ended since usageAt.
	usageDue           bool
	usageAt, touchedAt time.Time
	work               othersWork
}

func newSharer(a *agent) *sharer {
	s := &sharer{agent: a, wake: make(chan struct{}, 1), name: statedir.Digest(statedir.Hostname() + a.boot)}
	if s.ledger, s.unavailable = ledger.Open(a.home); s.unavailable == nil {
		s.me = share.Member{UID: os.Getuid(), Name: s.ledger.UserName(os.Getuid())}
		s.me.Plans, s.usage = s.ledger.Saved()
		s.me.Recent = s.usage.Recent()
	}
	return s
}

func (s *sharer) soon() { concurrent.Wake(s.wake) }

// warning says why the node is not shared although it should be, or returns "".
func (s *sharer) warning() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := errors.Join(s.unavailable, s.failure); err != nil && !errors.Is(err, ledger.ErrOff) {
		return "other users cannot see its jobs: " + text.LastLine(err.Error())
	}
	return ""
}

func (s *sharer) run() {
	if s.unavailable != nil {
		return
	}
	for {
		s.mu.Lock()
		pause := s.step(time.Now())
		s.mu.Unlock()
		select {
		case <-s.agent.ctx.Done():
			return
		case <-s.wake:
		case <-time.After(pause):
		}
	}
}

func (s *sharer) close() {
	if s.unavailable == nil {
		s.saveUsage(time.Now(), true)
		s.ledger.Close()
	}
}

// step publishes and reads the ledger once, and returns the time until the next step. The caller holds mu.
func (s *sharer) step(now time.Time) time.Duration {
	part := s.gather(now)
	if !part.takesPart && s.published.Recent.At.IsZero() {
		return dormantPeriod
	}
	s.publish(now)
	s.saveUsage(now, false)
	if s.blocker != "" && s.ledger.Lock(0) {
		s.ledger.Unlock()
		s.blocker = ""
	}
	members := s.read(now, false)
	s.agent.giveWay(share.Clearings(members, s.machine, now))
	s.agent.tellOfOthers(s.view(members, now), s.others, part.takesPart)
	mayGiveWay := slices.ContainsFunc(s.me.Holds, func(h share.Hold) bool { return h.Preemptible })
	switch {
	case len(s.others) > 0 && len(s.me.Demands) > 0:
		return waitingPeriod
	case len(s.others) > 0 && (part.watched || mayGiveWay):
		return sharedPeriod
	case part.watched || len(s.me.Holds) > 0 || s.usageDue:
		return alonePeriod
	}
	return dormantPeriod
}

// gather brings the agent's own member up to date, and counts what it has used since the last time.
func (s *sharer) gather(now time.Time) ownPart {
	part := s.agent.ownPart(now)
	held := s.me.Holds
	if !s.begun { // jobs that were adopted have run while there was no agent
		held, s.begun = part.Holds, true
	}
	s.usage.Add(held, now)
	part.Recent = s.me.Recent.With(held, now)
	s.usageDue = s.usageDue || len(part.Holds) < len(held) || len(held) > 0 && !sameHolds(held, part.Holds)
	s.me.State, s.machine, s.private = part.State, part.machine, !part.takesPart
	if current := s.me.Current(now, s.work.ownCards); !reflect.DeepEqual(current, s.me.Plans) {
		_ = s.savePlans(current) // the others work out the same from what is saved
		s.me.Plans = current
	}
	return part
}

func sameHolds(a, b []share.Hold) bool {
	return slices.EqualFunc(a, b, func(x, y share.Hold) bool { return x.ID == y.ID })
}

// publish writes the agent's state if it has changed. Use that follows from the holds is no change.
func (s *sharer) publish(now time.Time) {
	fresh, err := s.ledger.Ready()
	if fresh && err == nil {
		s.usageDue = len(s.usage.Hours) > 0
		if len(s.me.Bookings) > 0 || s.me.Drain != nil {
			err = s.ledger.SavePlans(s.me.Plans)
		}
	}
	state := s.me.State
	state.Recent = s.published.Recent
	if err == nil && (fresh || s.failure != nil || !reflect.DeepEqual(state, s.published)) {
		err, s.published = s.ledger.Publish(s.me.State), s.me.State
	}
	if err != nil && s.failure == nil {
		slog.Warn("cannot write the ledger", "error", err)
	}
	if s.failure = err; now.Sub(s.touchedAt) > time.Hour && err == nil {
		s.touchedAt = now
		s.ledger.Touch(now)
	}
}

func (s *sharer) savePlans(plans share.Plans) error {
	s.publish(time.Now())
	err := s.failure
	if err == nil {
		err = s.ledger.SavePlans(plans)
	}
	if err == nil {
		s.me.Plans = plans
	}
	return err
}

// saveUsage writes the usage soon after a hold has ended, and every minute while there are holds.
func (s *sharer) saveUsage(now time.Time, last bool) {
	age := now.Sub(s.usageAt)
	running := len(s.me.Holds) > 0 && (last || age >= time.Minute)
	if s.failure == nil && (running || s.usageDue && (last || age >= usagePeriod)) {
		s.usageAt, s.usageDue = now, s.ledger.SaveUsage(s.usage) != nil
	}
}

// read returns all the node's users in the order of their turns.
func (s *sharer) read(now time.Time, urgent bool) []share.Member {
	s.others, s.troubles = s.ledger.Others(s.machine, now, urgent)
	members := append(slices.Clone(s.others), s.me)
	share.Order(members, s.name, now)
	s.turns.DropPassed(members, s.machine, now)
	return members
}

func (s *sharer) view(members []share.Member, now time.Time) share.View {
	const maxTroubles, maxBookings = 32, 256
	view := share.ViewOf(s.me.UID, members, s.machine, now)
	view.Machine, view.Troubles = s.name, slices.Clone(s.troubles[:min(len(s.troubles), maxTroubles)])
	view.Bookings = view.Bookings[:min(len(view.Bookings), maxBookings)]
	if s.blocker != "" {
		view.Troubles = append(view.Troubles, share.Trouble{User: s.blocker, What: "keeps " + s.ledger.Path() + " locked"})
	}
	return view
}
