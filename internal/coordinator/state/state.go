// Package state is the coordinator's state machine: its nodes, jobs and attempts.
// It does no I/O and reads no clock. One goroutine feeds it events and takes from
// it what to save, what to send and what to show.
package state

import (
	"maps"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/coordinator/scheduler"
	"hecate/internal/coordinator/store"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

const (
	// keepJobs is how long a finished job is remembered.
	keepJobs = 30 * 24 * time.Hour
	// lazyPlan is how often the queue is planned for changes that stream in, such as load.
	lazyPlan = 250 * time.Millisecond
	// examPause, for each node, lies between looks at them all. It counts only in a swarm of hundreds.
	examPause = 4 * time.Millisecond
)

// State is a swarm. It is not safe for concurrent use.
type State struct {
	now       time.Time
	meta      store.Meta
	localName string

	table      *route.Table
	tablePath  string
	tableError string
	clusters   []string // the names of the table's, in order

	nodes   map[string]*node
	sorted  []*node // by name; nil when it must be made again
	seen    seen
	history history
	tiersAt tierState

	jobs       map[job.ID]*entry
	order      []job.ID // rising
	active     map[job.ID]*entry
	queue      *scheduler.Queue
	waiting    map[string]int // jobs with no node yet, by type
	dependents map[job.ID][]job.ID
	// retired holds the tasks that ended or were asked about last, oldest first in retiredOrder.
	retired      map[job.Ref]*store.Run
	retiredOrder []job.Ref
	uncollected  map[job.ID]*entry
	alarms       alarms
	outcomes     outcomes
	sweptAt      time.Time
	examinedAt   time.Time
	prunedAt     time.Time

	replan    urgency
	plannedAt time.Time
	standings standings

	// arrays holds the active ones, and trialJobs those of load tests, which are in no order.
	arrays, trialJobs map[job.ID]*entry
	trial             *trial
	// unreviewed holds the arrays whose tasks have ended since the last Settle.
	unreviewed   map[*entry]bool
	placements   int64
	lastPipeline job.Pipeline

	meter
	health
	journal
	outbox map[string]*agentapi.Order
	news   News
	chores Chores
}

// urgency is how soon the queue must be planned again.
type urgency int

const (
	settled urgency = iota
	soon
	atOnce
)

// Setup is what a swarm starts from.
type Setup struct {
	Snapshot  store.Snapshot
	LocalName string
	TablePath string
	Table     TableFile
	Now       time.Time
}

// New takes up where the last coordinator left off.
func New(setup Setup) *State {
	s := &State{
		now: setup.Now, meta: setup.Snapshot.Meta, localName: setup.LocalName, tablePath: setup.TablePath,
		table: route.DefaultTable(), nodes: map[string]*node{}, history: newHistory(setup.Snapshot.History, setup.Now),
		jobs: map[job.ID]*entry{}, active: map[job.ID]*entry{}, queue: scheduler.New(), waiting: map[string]int{},
		retired: map[job.Ref]*store.Run{}, uncollected: map[job.ID]*entry{},
		dependents: map[job.ID][]job.ID{}, outcomes: outcomes{}, outbox: map[string]*agentapi.Order{},
	}
	s.pending, s.ledger = newChanges(), capacity.NewLedger(setup.Snapshot.Buckets, s.now)
	s.arrays, s.trialJobs = map[job.ID]*entry{}, map[job.ID]*entry{}
	s.health = health{tracker: findings.New(setup.Snapshot.Findings, s.meta.Silences), tallies: tallies{}, usualAt: s.now}
	if lastGood, err := route.ParseStoredTable(s.tablePath, s.meta.Table); err == nil {
		s.table = lastGood
		s.table.SensitivePaths = append(s.table.SensitivePaths, s.meta.Aliases...)
	}
	s.restoreNodes(setup.Snapshot.Nodes)
	s.restoreJobs(setup.Snapshot)
	s.SetTable(setup.Table)
	s.applyTable()
	s.cancelTrialJobs()
	return s
}

// StoreID returns the id under which agents know this coordinator.
func (s *State) StoreID() string { return s.meta.ID }

// LocalName returns the name of this machine's node.
func (s *State) LocalName() string { return s.localName }

// Advance moves the clock. Call it before each batch of events, and by NextAlarm.
func (s *State) Advance(now time.Time) {
	s.now = now
	s.ledger.Advance(now, &s.levels)
	s.ringAlarms()
	if now.Sub(s.sweptAt) >= time.Second {
		s.sweep()
	}
}

// sweep does what merely needs doing now and then.
func (s *State) sweep() {
	s.sweptAt = s.now
	for _, n := range s.nodes {
		s.age(n)
	}
	s.history.expire(s.now)
	s.forgetOldJobs()
	s.collectAll()
	s.forgetTrialJobs()
	if s.now.Sub(s.examinedAt) >= time.Duration(len(s.nodes))*examPause {
		s.examinedAt = s.now
		s.survey()
		s.examine()
	}
	s.saveUsual()
}

// Settle starts whatever can start. Call it after each batch of events.
func (s *State) Settle() {
	for e := range s.unreviewed {
		s.review(e)
	}
	clear(s.unreviewed)
	s.planAll()
	s.sendAhead()
	s.planAll()
}

func (s *State) planAll() {
	for s.replan == atOnce || s.replan == soon && s.now.Sub(s.plannedAt) >= lazyPlan {
		s.replan, s.plannedAt = settled, s.now
		s.retier()
		s.plan()
	}
}

// NextAlarm returns when Advance next has work, or the zero time.
func (s *State) NextAlarm() time.Time {
	next := s.alarms.next()
	if lazy := s.plannedAt.Add(lazyPlan); s.replan == soon && (next.IsZero() || lazy.Before(next)) {
		return lazy
	}
	return next
}

func (s *State) needPlan(u urgency) { s.replan = max(s.replan, u) }

// Overview describes the coordinator as a whole.
func (s *State) Overview() clientapi.Overview {
	overview := clientapi.Overview{Table: s.tablePath, TableError: s.tableError, Types: s.table.TypeNames(), Discovery: s.table.Discovery, Findings: s.findings}
	if overview.LoadTest = s.trial != nil && !s.trial.Over; s.storeError != nil {
		overview.StoreError = s.storeError.Error()
	}
	return overview
}

// News names what has changed in a way that shows.
type News struct {
	Overview bool
	// Queue is set if waiting jobs may have new reasons or places.
	Queue bool
	// Loads names the nodes of which there is merely a new sample.
	Nodes, Loads map[string]bool
	Jobs         map[job.ID]bool
}

// Empty reports whether there is no news.
func (n *News) Empty() bool {
	return !n.Overview && !n.Queue && len(n.Nodes)+len(n.Loads)+len(n.Jobs) == 0
}

// Merge adds more to n.
func (n *News) Merge(more News) {
	n.Overview, n.Queue = n.Overview || more.Overview, n.Queue || more.Queue
	for name := range more.Nodes {
		insert(&n.Nodes, name)
	}
	for name := range more.Loads {
		insert(&n.Loads, name)
	}
	for id := range more.Jobs {
		insert(&n.Jobs, id)
	}
}

// TakeNews returns what has changed since it was last called.
func (s *State) TakeNews() News {
	maps.DeleteFunc(s.news.Jobs, func(id job.ID, _ bool) bool { return s.trialJobs[id] != nil })
	news := s.news
	s.news = News{}
	return news
}

// TakeOrders returns what is to be sent to each node, by name.
func (s *State) TakeOrders() map[string]*agentapi.Order {
	if len(s.outbox) == 0 {
		return nil
	}
	orders := s.outbox
	s.outbox = map[string]*agentapi.Order{}
	return orders
}

// tell returns the order that is being put together for a node. For one that is
// away it goes nowhere: its return brings everything up again.
func (s *State) tell(n *node) *agentapi.Order {
	if !n.connected {
		return &agentapi.Order{}
	}
	if s.outbox[n.Name] == nil {
		s.outbox[n.Name] = &agentapi.Order{}
	}
	return s.outbox[n.Name]
}

func insert[K comparable](set *map[K]bool, key K) {
	if *set == nil {
		*set = map[K]bool{}
	}
	(*set)[key] = true
}
