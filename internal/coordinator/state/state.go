// Package state is the coordinator's state machine. It does no I/O and reads no clock. One goroutine feeds it
// events, and takes from it what to save, what to send and what to show.
//
// State is made of parts, and each file is named after the part or the record that it belongs to. A part calls
// only the parts that it has a field for. It reaches a part that comes after it in State through a small interface.
package state

import (
	"maps"
	"time"

	"hecate/internal/coordinator/scheduler"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// examPause is the time between health checks of the swarm, for each node. It matters only with hundreds of nodes.
const examPause = 4 * time.Millisecond

// State is a swarm. Its own methods are the event loop's entry points and the commands that cross parts.
// It is not safe for concurrent use.
type State struct {
	*shared

	Effects    *Effects
	Nodes      *Nodes
	Jobs       *Jobs
	Files      *Files
	Queue      *Queue
	Dispatcher *Dispatcher
	Health     *Health
	Stats      *Stats
	Views      *Views
	Archive    *Archive
	Family     *Family
	Admission  *Admission
	LoadTests  *LoadTests
	Power      *Power

	sweptAt, examinedAt, prunedAt time.Time
}

// shared holds the values that every part reads, and that only State writes.
type shared struct {
	now       time.Time
	storeID   string
	localName string
	// serving is set if the queue has clients on other machines.
	serving bool

	// table is the last good one. tableError says what is wrong with the file now, if anything.
	table      *route.Table
	tablePath  string
	tableError string
	// bursts holds the names of the table's Slurm clusters, and of its other nodes that have a burst_after, sorted.
	bursts []string
	// spentToday is what the paid nodes have cost since midnight. Power keeps it up to date.
	spentToday float64
}

// Setup is what a swarm starts from.
type Setup struct {
	Snapshot  store.Snapshot
	LocalName string
	// Serving is set if the queue has clients on other machines.
	Serving   bool
	TablePath string
	Table     TableFile
	Now       time.Time
}

// New restores the state that the last coordinator saved.
func New(setup Setup) *State {
	saved := setup.Snapshot
	s := assemble(&shared{
		now: setup.Now, storeID: saved.Meta.ID, localName: setup.LocalName, serving: setup.Serving,
		table: lastGoodTable(setup.TablePath, saved.Meta), tablePath: setup.TablePath,
	}, saved)
	s.restoreNodes(saved.Nodes)
	s.restoreJobs(saved)
	s.SetTable(setup.Table)
	s.applyTable()
	s.LoadTests.cancelJobs()
	s.Power.bill()
	return s
}

// assemble makes the parts and connects them.
func assemble(common *shared, saved store.Snapshot) *State {
	effects := newEffects(saved.Meta)
	nodes := &Nodes{shared: common, effects: effects, byName: map[string]*node{}}
	jobs := newJobs(common, effects)
	files := &Files{shared: common, effects: effects, nodes: nodes, jobs: jobs, uncollected: map[job.ID]*entry{}}
	queue := &Queue{
		shared: common, effects: effects, nodes: nodes, jobs: jobs, files: files,
		ready: scheduler.New(), dependents: map[job.ID]map[job.ID]bool{},
	}
	dispatcher := &Dispatcher{shared: common, effects: effects, nodes: nodes, jobs: jobs, files: files, queue: queue}
	health := &Health{
		shared: common, effects: effects, nodes: nodes, jobs: jobs, drainer: dispatcher, demand: queue.ready,
	}
	stats := &Stats{shared: common, effects: effects, nodes: nodes, jobs: jobs, queue: queue, planner: dispatcher}
	views := &Views{shared: common, nodes: nodes, jobs: jobs, results: files, queue: queue, planner: dispatcher}
	family := &Family{shared: common, nodes: nodes, jobs: jobs, planner: dispatcher}
	admission := &Admission{
		shared: common, nodes: nodes, jobs: jobs, files: files, queue: queue, planner: dispatcher, meter: stats, views: views,
		family: family,
	}
	loadTests := &LoadTests{
		shared: common, effects: effects, jobs: jobs, stats: stats, results: files, submitter: admission,
	}
	s := &State{
		shared: common, Effects: effects, Nodes: nodes, Jobs: jobs, Files: files, Queue: queue, Dispatcher: dispatcher,
		Health: health, Stats: stats, Views: views, Family: family, Admission: admission, LoadTests: loadTests,
		Power: &Power{shared: common, effects: effects, nodes: nodes, files: files},
		Archive: &Archive{
			shared: common, effects: effects, nodes: nodes, jobs: jobs, queue: queue, views: views,
			pinnedTokens: map[string]int{},
		},
	}
	queue.ready.RestoreUsage(saved.Meta.Usage, saved.Meta.UsageAt)
	health.restore(saved)
	stats.restore(saved)
	files.queue = queue
	queue.attempts, queue.meter, queue.onConcluded = dispatcher, stats, s.jobConcluded
	dispatcher.meter, dispatcher.history = stats, stats.history.summary
	dispatcher.starter = s.Power
	dispatcher.observers = []attemptObserver{stats, health}
	return s
}

func (s *State) restoreJobs(saved store.Snapshot) {
	for _, record := range saved.Jobs {
		s.Jobs.restore(record, saved.Families)
	}
	for _, record := range saved.Jobs {
		e := s.Jobs.get(record.ID)
		s.Queue.restore(e)
		s.Files.restore(e)
	}
	for _, task := range saved.Tasks {
		s.Jobs.activate(s.Jobs.get(task.Ref.Job).task(task.Ref.Task, &task.Run))
	}
	s.Dispatcher.restore(saved.Attempts)
	for _, e := range s.Jobs.byID {
		s.Jobs.index(e)
	}
}

// StoreID returns the id under which agents know this coordinator.
func (s *State) StoreID() string { return s.storeID }

// LocalName returns the name of this machine's node.
func (s *State) LocalName() string { return s.localName }

// Advance sets the clock. Call it before each batch of events, and no later than NextAlarm.
func (s *State) Advance(now time.Time) {
	s.now = now
	s.Stats.advance()
	s.Queue.ringAlarms()
	s.Health.ringAlarms()
	if now.Sub(s.sweptAt) >= time.Second {
		s.sweep()
	}
}

// sweep does the periodic work, about once a second.
func (s *State) sweep() {
	s.Nodes.countSilence(s.now.Round(0).Sub(s.sweptAt)) // by the wall clock, which goes on while the machine sleeps
	s.sweptAt = s.now
	s.Power.bill()
	for _, n := range s.Nodes.all() {
		s.Nodes.age(n)
		s.Power.review(n)
		s.beat(n)
		s.Dispatcher.failOver(n)
		s.Health.reviewNode(n)
		s.dropIfLeft(n)
	}
	s.Stats.history.expire(s.now)
	if s.now.Sub(s.prunedAt) >= time.Hour {
		s.prunedAt = s.now
		s.Health.outcomes.expire(s.now)
		s.Queue.forgetOld(s.Jobs.order)
	}
	s.Files.collectAll()
	s.Queue.forget(s.LoadTests.endedJobs()...)
	if s.now.Sub(s.examinedAt) >= time.Duration(len(s.Nodes.byName))*examPause {
		s.examinedAt = s.now
		s.Stats.survey()
		s.Health.examine()
	}
	s.Health.saveUsualIfDue()
	s.Queue.saveUsage()
	s.Archive.archiveSome()
}

// Dispatch starts whatever can start. Call it after each batch of events.
func (s *State) Dispatch() { s.Dispatcher.dispatch() }

// NextAlarm returns when Advance next has work to do, or the zero time.
func (s *State) NextAlarm() (next time.Time) {
	for _, at := range []time.Time{s.Queue.alarms.next(), s.Health.alarms.next(), s.Dispatcher.nextPlan()} {
		if !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next
}

// Committed reports how the batch in flight fared. After an error, its changes go into the next batch.
// Otherwise the messages that waited for the commit are sent. No offer leaves in any other way.
func (s *State) Committed(err error) {
	saved := s.Effects.committed(err)
	if saved == nil {
		return
	}
	for _, r := range saved.releases {
		order := s.Effects.order(r.node)
		order.Release = append(order.Release, r.key)
	}
	for _, settlement := range saved.settlements {
		s.Files.sendSettlement(settlement)
	}
	for _, a := range sortedAttempts(maps.Keys(saved.attempts)) {
		s.Dispatcher.offer(a)
		s.Dispatcher.sendStart(a)
	}
	s.Archive.committed(saved)
}

// TakeNews returns what has visibly changed since it was last called.
func (s *State) TakeNews() News {
	news := s.Effects.takeNews()
	maps.DeleteFunc(news.Jobs, func(id job.ID, _ bool) bool { return s.Jobs.ofLoadTests[id] != nil })
	return news
}

// Close adds to the last batch what is otherwise saved only now and then.
func (s *State) Close() {
	s.Stats.save(true)
	s.Effects.editMeta()
	s.Health.saveUsual()
	s.Queue.saveUsage()
	s.Archive.archiveSome()
}

// Overview describes the coordinator as a whole.
func (s *State) Overview() clientapi.Overview {
	return clientapi.Overview{
		Host: s.localName, Unused: s.Jobs.lastID() == 0,
		Table: s.tablePath, TableError: s.tableError, Types: s.table.TypeNames(), Discovery: s.table.Discovery,
		Findings: s.Health.counts, LoadTest: s.LoadTests.running(), StoreError: s.Effects.storeProblem(),
	}
}

// jobConcluded is called once a job has ended and its results are in.
func (s *State) jobConcluded(e *entry) {
	switch {
	case e.Request.LoadTest:
		s.LoadTests.count(e)
	case s.table.Notify.Command != "":
		s.Health.notify(route.JobEvents, clientapi.Notice{Job: new(s.Views.row(e.whole()))})
	}
}
