package state_test

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/health/counters"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
	"hecate/internal/ssh"
	"hecate/internal/ssh/sshdest"
	"hecate/profile"
	"hecate/route"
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
}

// agent keeps the promises of a real one, and does nothing until it is told to.
type agent struct {
	connected bool
	// deaf loses the orders that are sent to it, as a cable that has just been cut does.
	deaf bool
	// old has none of the capabilities that came after version 1.0.
	old bool
	// slow leaves attempts accepted instead of starting them.
	slow     bool
	load     agentapi.Load
	vitals   counters.Reading
	ailment  func(*counters.Reading)
	attempts map[job.Key]*agentapi.Status
	offers   map[job.Ref]agentapi.Offer
	starts   []job.Key
}

// newRig starts a swarm of "desk", which takes no jobs, and of peers with two slots each.
func newRig(t testing.TB, table string, peers ...string) *rig {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	r := &rig{t: t, db: db, now: time.Unix(1.8e9, 0), agents: map[string]*agent{}, table: "[node.desk]\nslots = 0\n" + table}
	for _, name := range append(peers, "desk") {
		r.agents[name] = &agent{attempts: map[job.Key]*agentapi.Status{}, offers: map[job.Ref]agentapi.Offer{}}
		r.agents[name].load.Sample = profile.Sample{Memory: new(0.1), MemoryAvailable: 14 * units.GB}
	}
	r.restart()
	for _, name := range peers {
		if _, err := r.Add(clientapi.Candidate{Name: name, Target: ssh.Target{Dest: sshdest.Dest{Host: name}}}); err != nil {
			t.Fatal(err)
		}
	}
	r.connect(append(peers, "desk")...)
	return r
}

// restart is kill -9 and a new start: only what was committed is left, and no node is connected.
func (r *rig) restart() {
	r.State = r.load()
	for _, a := range r.agents {
		a.connected = false
	}
}

// load returns a new state with what has been committed.
func (r *rig) load() *state.State {
	snapshot, err := r.db.Load(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	table := state.TableFile{Data: []byte(r.table)}
	return state.New(state.Setup{Snapshot: snapshot, LocalName: "desk", TablePath: "routing.toml", Table: table, Now: r.now})
}

func (r *rig) setTable(table string) {
	r.table = "[node.desk]\nslots = 0\n" + table
	r.SetTable(state.TableFile{Data: []byte(r.table)})
	r.settle()
}

func (r *rig) connect(names ...string) {
	for _, name := range names {
		a := r.agents[name]
		capabilities := agentapi.Capabilities()
		if a.old {
			capabilities = nil
		}
		if err := r.Identify(name, "id-"+name, capabilities); err != nil {
			r.t.Fatal(err)
		}
		facts := &agentapi.Facts{Host: profile.Host{OS: "linux", Cores: 2, RAM: 16 * units.GB}, Executors: []route.Executor{route.SSH}, Profile: &profile.Profile{}}
		for _, card := range a.load.GPUs {
			facts.Host.GPUs, facts.Host.Tags = append(facts.Host.GPUs, card.Identity()), []string{"cuda"}
		}
		facts.Profile.Describe(facts.Host)
		report, welcome := agentapi.Report{Facts: facts, Load: new(a.load)}, agentapi.Welcome{}
		for _, key := range slices.SortedFunc(maps.Keys(a.attempts), compareKeys) {
			welcome.Attempts = append(welcome.Attempts, key)
			report.Statuses = append(report.Statuses, *a.attempts[key])
		}
		a.connected, a.deaf = true, false
		r.Welcome(name, ssh.Target{}, welcome)
		r.Report(name, report)
	}
	r.settle()
}

func compareKeys(a, b job.Key) int { return cmp.Compare(a.String(), b.String()) }

func (r *rig) disconnect(name string) {
	r.agents[name].connected = false
	r.Disconnected(name, &ssh.Failure{Problem: ssh.Unreachable, Said: "it stopped answering"}, time.Time{})
	r.settle()
}

// settle plays the coordinator's loop until nothing more happens.
func (r *rig) settle() {
	for busy := true; busy; {
		r.Settle()
		busy = r.commit()
		orders := r.Effects.TakeOrders()
		for _, name := range slices.Sorted(maps.Keys(orders)) {
			if a := r.agents[name]; !a.deaf {
				r.Report(name, agentapi.Report{Statuses: a.obey(orders[name])})
				busy = true
			}
		}
	}
}

func (r *rig) commit() bool {
	batch, ok := r.Effects.TakeBatch()
	if ok && r.diskFull {
		r.Committed(errors.New("disk full"))
	} else if ok {
		r.Committed(r.db.Commit(r.t.Context(), batch))
	}
	return ok && !r.diskFull
}

func (a *agent) runs(pipeline job.Pipeline) bool {
	for key, status := range a.attempts {
		if pipeline != 0 && a.offers[key.Ref].Pipeline == pipeline && status.Phase == job.Started {
			return true
		}
	}
	return false
}

// follow starts the next of a pipeline, if there is one.
func (a *agent) follow(pipeline job.Pipeline) (said []agentapi.Status) {
	var next *agentapi.Status
	for key, status := range a.attempts {
		if pipeline != 0 && a.offers[key.Ref].Pipeline == pipeline && status.Phase == job.Accepted && (next == nil || key.Task < next.Key.Task) {
			next = status
		}
	}
	if next == nil {
		return nil
	}
	next.Phase, next.Elapsed, a.starts = job.Started, 1, append(a.starts, next.Key)
	return []agentapi.Status{*next}
}

func (a *agent) obey(order *agentapi.Order) (said []agentapi.Status) {
	for _, key := range order.Release {
		delete(a.attempts, key)
	}
	for _, offer := range order.Offers {
		status := &agentapi.Status{Key: offer.Key, Phase: job.Accepted}
		if !a.slow && !a.runs(offer.Pipeline) {
			status.Phase, status.Elapsed, a.starts = job.Started, 1, append(a.starts, offer.Key)
		}
		a.attempts[offer.Key], a.offers[offer.Ref], said = status, offer, append(said, *status)
	}
	for _, key := range order.Revoke {
		if status := a.attempts[key]; status != nil && !status.Phase.Begun() {
			delete(a.attempts, key)
			said = append(said, agentapi.Status{Key: key, Phase: job.Revoked})
		}
	}
	for _, key := range order.Cancel {
		if status := a.attempts[key]; status != nil && status.Result == nil {
			status.Phase, status.Result = job.Finished, &exec.Result{Ending: exec.Cancelled, Code: 143}
			said = append(said, *status)
		}
	}
	return said
}

// pass lets time go by, with a sample from every connected node each second.
func (r *rig) pass(d time.Duration) {
	for step := min(d, max(time.Second, d/100)); d > 0; d -= step {
		r.now = r.now.Add(step)
		r.Advance(r.now)
		for name, a := range r.agents {
			if a.connected {
				r.Report(name, agentapi.Report{Load: new(a.load), Vitals: a.read(r.now, step)})
			}
		}
		r.settle()
	}
}

// read returns the vitals of a healthy machine a step later, with any ailment.
func (a *agent) read(now time.Time, step time.Duration) *counters.Reading {
	v := &a.vitals
	v.Boot, v.Uptime, v.Clock, v.CPU.User = "first", v.Uptime+step, now, v.CPU.User+step.Seconds()
	v.Probes = map[counters.Probe]string{counters.CPUProbe: "", counters.SwapProbe: "", counters.MountProbe: "", counters.InterfaceProbe: ""}
	v.Mounts = []counters.Mount{{Path: "/", Space: counters.Space{Used: 95, Free: 100}}}
	if v.Interfaces = append(slices.Clone(v.Interfaces), counters.Interface{Name: "eth0"})[:1]; a.ailment != nil {
		a.ailment(v)
	}
	return new(*v)
}

// submitArray submits one with tasks 1 to last.
func (r *rig) submitArray(last int64) {
	r.t.Helper()
	if _, err := r.Admission.Submit(clientapi.Submission{Argv: []string{"work"}, Payload: jobspec.Payload{Tasks: array.Range(1, last)}}); err != nil {
		r.t.Fatal(err)
	}
	r.settle()
}

// end has the running attempt of a job or task exit.
func (r *rig) end(ref string, code int, work time.Duration) {
	r.t.Helper()
	for _, name := range slices.Sorted(maps.Keys(r.agents)) {
		a := r.agents[name]
		for _, key := range slices.SortedFunc(maps.Keys(a.attempts), compareKeys) {
			if status := a.attempts[key]; key.Ref.String() == ref && status.Phase == job.Started {
				status.Phase, status.Result = job.Finished, &exec.Result{Ending: exec.Exited, Code: code, Work: work}
				if said := append([]agentapi.Status{*status}, a.follow(a.offers[key.Ref].Pipeline)...); a.connected && !a.deaf {
					r.Report(name, agentapi.Report{Statuses: said})
				}
				r.settle()
				return
			}
		}
	}
	r.t.Fatalf("job %s is not running: %+v", ref, r.job(ref))
}

// settings reads flags such as "cpus=2 type=tests".
func settings(flags string) (jobType string, all []route.Setting) {
	for flag := range strings.FieldsSeq(flags) {
		if key, value, _ := strings.Cut(flag, "="); key == "type" {
			jobType = value
		} else {
			all = append(all, route.Setting{Key: route.Key(key), Value: value})
		}
	}
	return jobType, all
}

func (r *rig) try(flags string) (clientapi.Receipt, error) {
	sub := clientapi.Submission{Argv: []string{"work"}, Dir: "/home/me/link", RealDir: "/home/me/project"}
	sub.Type, sub.Flags = settings(flags)
	defer r.settle()
	return r.Admission.Submit(sub)
}

// submit submits a job for each set of flags, and returns the id of the last.
func (r *rig) submit(flags ...string) (id string) {
	r.t.Helper()
	for _, one := range flags {
		receipt, err := r.try(one)
		if err != nil {
			r.t.Fatal(err)
		}
		id = receipt.Job.Ref.String()
	}
	return id
}

func (r *rig) ref(id string) job.Ref {
	ref, err := job.ParseRef(id)
	if err != nil {
		r.t.Fatal(err)
	}
	return ref
}

func (r *rig) retry(id, flags string) {
	r.t.Helper()
	amendment := clientapi.Amendment{Ref: r.ref(id)}
	amendment.Type, amendment.Flags = settings(flags)
	if _, err := r.Admission.Retry(amendment); err != nil {
		r.t.Fatal(err)
	}
	r.settle()
}

func (r *rig) cancel(id string) {
	r.t.Helper()
	if _, err := r.Admission.Cancel([]job.Ref{r.ref(id)}); err != nil {
		r.t.Fatal(err)
	}
	r.settle()
}

func (r *rig) job(id string) clientapi.Job {
	r.t.Helper()
	j, err := r.Views.Job(r.ref(id))
	if err != nil {
		r.t.Fatal(err)
	}
	return j
}

// expect checks that "STATE on NODE: REASON" begins with want, in which * stands for any text.
func (r *rig) expect(id, want string) {
	r.t.Helper()
	j := r.job(id)
	got := string(j.State) + " on " + cmp.Or(j.Node, "no node") + ": " + j.Reason
	rest, ok := got, true
	for i, part := range strings.Split(want, "*") {
		before, after, found := strings.Cut(rest, part)
		rest, ok = after, ok && found && (i > 0 || before == "")
	}
	if !ok {
		r.t.Errorf("job %s:\ngot  %s\nwant %s", id, got, want)
	}
}

func (r *rig) expectNoRepeats() {
	r.t.Helper()
	var starts []string
	for _, a := range r.agents {
		for _, key := range a.starts {
			starts = append(starts, key.String())
		}
	}
	if slices.Sort(starts); len(slices.Compact(slices.Clone(starts))) != len(starts) {
		r.t.Errorf("an attempt started twice: %v", starts)
	}
}
