package state_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/ssh"
	"hecate/internal/ssh/sshdest"
)

// rig is a swarm with a real store, a fake clock and fake agents.
type rig struct {
	*state.State
	t      testing.TB
	db     *store.Store
	table  string
	now    time.Time
	agents map[string]*agent
	// diskFull makes commits fail.
	diskFull bool
	// leaveArchived turns recallAll off.
	leaveArchived bool
}

// deskSection begins every table of the rig.
const deskSection = "[node.desk]\nslots = 0\n"

// newRig starts a swarm of the local node "desk", which takes no jobs, and of peers with two slots each.
func newRig(t testing.TB, table string, peers ...string) *rig {
	r := &rig{t: t, db: openStore(t), table: deskSection + table, now: time.Unix(1.8e9, 0), agents: map[string]*agent{}}
	all := append(slices.Clone(peers), "desk")
	for _, name := range all {
		r.agents[name] = newAgent()
	}
	r.restart()
	for _, name := range peers {
		_, err := r.Add(clientapi.Candidate{Name: name, Target: ssh.Target{Dest: sshdest.Dest{Host: name}}})
		r.must(err)
	}
	r.connect(all...)
	return r
}

// openStore opens a new database. It uses a file system in memory if there is one, because the tests commit
// thousands of times and would otherwise spend most of their time in fsync.
func openStore(t testing.TB) *store.Store {
	dir, err := os.MkdirTemp("/dev/shm", "hecate-test-")
	if err != nil {
		dir = t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	db, err := store.Open(t.Context(), filepath.Join(dir, "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (r *rig) must(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

// restart simulates kill -9 and a new start. Only committed changes remain, and no node is connected.
func (r *rig) restart() {
	r.State = r.load()
	for _, a := range r.agents {
		a.connected = false
	}
}

// load builds a new state from the store.
func (r *rig) load() *state.State {
	snapshot, err := r.db.Load(r.t.Context())
	r.must(err)
	table := state.TableFile{Data: []byte(r.table)}
	s := state.New(state.Setup{
		Snapshot: snapshot, LocalName: "desk", TablePath: "routing.toml", Table: table, Now: r.now,
	})
	r.recallAll(s)
	return s
}

// recallAll puts every archived job back into memory for good, so that a test can name any job.
func (r *rig) recallAll(s *state.State) {
	if !r.leaveArchived {
		r.recall(s, new(state.Pin), r.archived(store.Filter{})...)
	}
}

func (r *rig) recall(s *state.State, pin *state.Pin, ids ...job.ID) {
	set, err := r.db.Jobs(r.t.Context(), s.Archive.Pin(pin, ids...))
	r.must(err)
	s.Archive.Recall(set)
}

func (r *rig) archived(filter store.Filter) (ids []job.ID) {
	r.must(r.db.Search(r.t.Context(), filter, func(m store.Match) { ids = append(ids, m.ID) }))
	return ids
}

func (r *rig) setTable(table string) {
	r.table = deskSection + table
	r.SetTable(state.TableFile{Data: []byte(r.table)})
	r.settle()
}

// connect has each agent say who it is and which attempts it has, as at the start of a connection.
func (r *rig) connect(names ...string) {
	for _, name := range names {
		a := r.agents[name]
		capabilities := agentapi.Capabilities()
		if a.old {
			capabilities = nil
		}
		r.must(r.Identify(name, "id-"+name, capabilities))
		welcome := agentapi.Welcome{Attempts: a.sortedKeys()}
		report := agentapi.Report{Facts: a.facts(), Load: new(a.load)}
		for _, key := range welcome.Attempts {
			report.Statuses = append(report.Statuses, *a.attempts[key])
		}
		a.connected, a.dropsOrders = true, false
		r.Welcome(name, ssh.Target{}, welcome)
		r.Report(name, report)
	}
	r.settle()
}

func (r *rig) disconnect(name string) {
	r.agents[name].connected = false
	r.Disconnected(name, &ssh.Failure{Problem: ssh.Unreachable, Said: "it stopped answering"}, time.Time{})
	r.settle()
}

// settle runs the coordinator's loop until nothing more happens.
func (r *rig) settle() {
	for busy := true; busy; {
		busy = r.round()
	}
}

// round plans, commits and sends orders once, and reports whether anything happened.
func (r *rig) round() (busy bool) {
	r.Dispatch()
	busy = r.commit()
	orders := r.Effects.TakeOrders()
	for _, name := range slices.Sorted(maps.Keys(orders)) {
		if a := r.agents[name]; !a.dropsOrders {
			r.Report(name, agentapi.Report{Statuses: a.apply(orders[name])})
			busy = true
		}
	}
	return busy
}

// commit saves any pending changes, and reports whether it did.
func (r *rig) commit() bool {
	batch, ok := r.Effects.TakeBatch()
	if !ok {
		return false
	}
	if r.diskFull {
		r.Committed(errors.New("disk full"))
		return false
	}
	r.Committed(r.db.Commit(r.t.Context(), batch))
	if slices.ContainsFunc(batch.Jobs, func(j store.JobChange) bool { return j.Summary != nil }) {
		r.recallAll(r.State)
	}
	return true
}

// pass advances the clock in steps of a second, or in 100 steps if d is longer than 100 s. Every connected node
// sends a sample at each step.
func (r *rig) pass(d time.Duration) {
	for step := min(d, max(time.Second, d/100)); d > 0; d -= step {
		r.tick(step)
	}
}

// tick is one step of pass.
func (r *rig) tick(step time.Duration) {
	r.now = r.now.Add(step)
	r.Advance(r.now)
	if step >= time.Hour { // the coordinator does this hourly
		r.Queue.ForgetOld(r.archived(store.Filter{EndedBefore: r.Archive.ExpiresBefore()}))
	}
	for name, a := range r.agents {
		if a.connected {
			r.Report(name, agentapi.Report{Load: new(a.load), Vitals: a.readVitals(r.now, step)})
		}
	}
	r.settle()
}

// end makes the running attempt of a job or task exit with a code, after that much work.
func (r *rig) end(ref string, code int, work time.Duration) {
	r.t.Helper()
	for _, name := range slices.Sorted(maps.Keys(r.agents)) {
		a := r.agents[name]
		for _, key := range a.sortedKeys() {
			if key.Ref.String() != ref || a.attempts[key].Phase != job.Started {
				continue
			}
			statuses := a.finish(key, exec.Result{Ending: exec.Exited, Code: code, Work: work})
			if a.connected && !a.dropsOrders {
				r.Report(name, agentapi.Report{Statuses: statuses})
			}
			r.settle()
			return
		}
	}
	r.t.Fatalf("job %s is not running: %+v", ref, r.job(ref))
}
