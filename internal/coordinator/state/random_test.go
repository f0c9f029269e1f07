package state_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

var randomSeeds = flag.Uint64("random.seeds", 10, "how many seeds TestRandomOperations tries")

// After any sequence of commands and faults, a restart shows the same jobs and nodes, and no job that could start
// is left out of the queue.
func TestRandomOperations(t *testing.T) {
	for seed := range *randomSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWalk(t, seed)
			for range 120 {
				w.step()
				w.expectNoJobForgotten()
				if w.random.IntN(10) == 0 {
					w.expectSameAfterReload()
				}
				if t.Failed() {
					t.Fatalf("after: %q", w.log)
				}
			}
			w.finishEverything()
			w.expectNoRepeats()
		})
	}
}

// walk applies random operations to a swarm of three peers.
type walk struct {
	*rig
	random *rand.Rand
	log    []string
	// flags holds the flags of each job that has never been retried.
	flags map[job.ID]string
}

var peers = []string{"a", "b", "c"}

func newWalk(t *testing.T, seed uint64) *walk {
	r := newRig(t, "[triage]\nauto_drain = false\n", peers...)
	return &walk{rig: r, random: rand.New(rand.NewPCG(seed, 0)), flags: map[job.ID]string{}}
}

func pick[T any](w *walk, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *walk) note(words ...any) { w.log = append(w.log, fmt.Sprint(words...)) }

func (w *walk) step() {
	pick(w,
		w.submitOne, w.submitOne, w.submitOne, w.endOne, w.endOne, w.endOne, w.endOne, w.endOne,
		w.cancelOne, w.retryOne, w.retryOne, w.drainOne, w.toggleLink, w.loseOrders, w.wait, w.crash, w.interruptGang)()
	w.settle()
}

// someRef returns a job or a task, which may not exist.
func (w *walk) someRef() job.Ref {
	id := job.ID(max(1, len(w.rows())-w.random.IntN(6)))
	return job.Ref{Job: id, Task: pick(w, job.Whole, job.Whole, job.Task(1+w.random.IntN(4)))}
}

func (w *walk) submitOne() {
	flags := pick(w, "", "", "cpus=2", "cpus=9", "retries=1", "max_wait=3s", "priority=5", "node="+pick(w, peers...),
		"nodes=2", "nodes=3 retries=1",
		pick(w, "after=", "after_any=", "after_fail=", "after_each=")+w.someRef().Job.String())
	sub := clientapi.Submission{Argv: []string{"work"}}
	_, sub.Flags = settings(flags)
	if w.random.IntN(3) == 0 {
		sub.Tasks, sub.Limit = array.Range(1, pick[int64](w, 2, 4, 12)), pick(w, 0, 0, 2)
	}
	w.note("submit ", flags, " tasks=", sub.Tasks.Len(), " limit=", sub.Limit)
	if receipt, err := w.Admission.Submit(sub); err == nil {
		w.flags[receipt.Job.Ref.Job] = flags
	}
}

// running lists the attempts that have started on any agent, in a fixed order.
func (w *walk) running() (keys []job.Key) {
	for _, a := range w.agents {
		for key, status := range a.attempts {
			if status.Phase == job.Started {
				keys = append(keys, key)
			}
		}
	}
	slices.SortFunc(keys, compareKeys)
	return keys
}

func (w *walk) endOne() {
	if running := w.running(); len(running) > 0 {
		ref, code := pick(w, running...).Ref, pick(w, 0, 0, 0, 1)
		w.note("end ", ref, " with ", code)
		w.end(ref.String(), code, pick(w, 20*time.Millisecond, time.Minute))
	}
}

func (w *walk) cancelOne() {
	ref := w.someRef()
	w.note("cancel ", ref)
	_, _ = w.Admission.Cancel([]job.Ref{ref}) // an error is expected if the job does not exist
}

func (w *walk) retryOne() {
	amendment, flags := clientapi.Amendment{Ref: w.someRef()}, pick(w, "", "", "cpus=2", "node=")
	_, amendment.Flags = settings(flags)
	w.note("retry ", amendment.Ref, " ", flags)
	if _, err := w.Admission.Retry(amendment); err == nil {
		delete(w.flags, amendment.Ref.Job)
	}
}

func (w *walk) drainOne() {
	request := clientapi.DrainRequest{Nodes: []string{pick(w, peers...)}, Resume: w.random.IntN(3) > 0}
	w.note("drain ", request)
	if _, err := w.Drain(request); err != nil {
		w.t.Fatal(err)
	}
}

func (w *walk) toggleLink() {
	name := pick(w, peers...)
	w.note("toggle the link to ", name)
	if w.agents[name].connected {
		w.disconnect(name)
	} else {
		w.connect(name)
	}
}

// loseOrders has an agent miss the orders of one step, and then lose its connection. If the agent is already
// disconnected, it reconnects instead.
func (w *walk) loseOrders() {
	name := pick(w, peers...)
	if !w.agents[name].connected {
		w.connect(name)
		return
	}
	w.note(name, " misses its orders")
	w.agents[name].dropsOrders = true
	pick(w, w.submitOne, w.cancelOne)()
	w.settle()
	w.disconnect(name)
}

// interruptGang causes a fault at some stage of a gang's start.
func (w *walk) interruptGang() {
	rounds := w.random.IntN(5)
	w.note("submit a gang, and go on for ", rounds, " rounds")
	sub := clientapi.Submission{Argv: []string{"work"}}
	_, sub.Flags = settings("nodes=2 priority=9")
	if _, err := w.Admission.Submit(sub); err != nil {
		w.t.Fatal(err)
	}
	for range rounds {
		w.round()
	}
	pick(w, w.crash, w.toggleLink, w.loseOrders, w.drainOne, w.cancelOne, w.giveBackParts)()
}

// giveBackParts has a node give up the gangs' parts that have not begun, as when their lease is over.
func (w *walk) giveBackParts() {
	name := pick(w, peers...)
	w.note(name, " gives back its parts")
	a := w.agents[name]
	statuses := a.apply(&agentapi.Order{Revoke: slices.DeleteFunc(a.sortedKeys(), func(key job.Key) bool {
		return a.attempts[key].Endpoint == nil
	})})
	if a.connected {
		w.Report(name, agentapi.Report{Statuses: statuses})
	}
}

func (w *walk) wait() {
	length := pick(w, time.Second, 4*time.Second)
	w.note("wait ", length)
	w.pass(length)
}

func (w *walk) crash() {
	w.note("crash")
	w.restart()
	w.connect(peers[:w.random.IntN(4)]...)
	w.connect("desk")
}

func (w *walk) rows() []clientapi.Job { return w.allRows(w.State) }

func (r *rig) allRows(s *state.State) []clientapi.Job {
	listing := s.Views.Unarchived()
	r.must(r.db.Search(r.t.Context(), store.Filter{}, listing.Add))
	return s.Views.AppendRows(nil, listing.ByAge(), nil)
}

// expectNoJobForgotten previews a new job with the flags of each waiting job. If the new job could start, the
// waiting one should have started already.
func (w *walk) expectNoJobForgotten() {
	for _, row := range w.rows() {
		if row.State.Ended() {
			continue
		}
		if row.Reason == "waiting to be routed" {
			w.t.Errorf("job %s is not in the queue", row.Ref)
		}
		flags, neverRetried := w.flags[row.Ref.Job]
		detail, _ := w.Views.JobDetail(row.Ref)
		if !neverRetried || detail.Decision == nil || row.Attempt > 1 || row.Tasks != nil {
			continue
		}
		twin := clientapi.Submission{Argv: []string{"work"}}
		_, twin.Flags = settings(flags)
		if receipt, err := w.Admission.Preview(twin); err == nil && receipt.Decision.Action == route.Run {
			w.t.Errorf("job %s waits (%s), but could start: %s", row.Ref, row.Reason, receipt.Decision.Why)
		}
	}
}

// expectSameAfterReload starts a second state from the store, and compares it with the live one.
func (w *walk) expectSameAfterReload() {
	live, reloaded := w.durableFields(w.State), w.durableFields(w.load())
	for _, name := range slices.Sorted(maps.Keys(live)) {
		if live[name] != reloaded[name] {
			w.t.Errorf("%s:\nlive     %s\nreloaded %s", name, live[name], reloaded[name])
		}
	}
	if len(live) != len(reloaded) {
		w.t.Errorf("%d records are live, and %d were reloaded", len(live), len(reloaded))
	}
}

// durableFields describes, for each job and node, the fields that must survive a restart.
func (w *walk) durableFields(s *state.State) map[string]string {
	all := map[string]string{}
	for _, row := range w.allRows(s) {
		d, _ := s.Views.JobDetail(row.Ref)
		words := fmt.Sprint(d.State, d.Attempt, d.Node, d.Earlier, d.Request.Options, d.Submitted.Unix(), d.Since.Unix())
		if d.Tasks != nil {
			words += fmt.Sprint(d.Tasks.Counts)
		}
		if d.ExitCode != nil {
			words += fmt.Sprint(" exit ", *d.ExitCode, " ", d.Reason)
		}
		all["job "+row.Ref.String()] = words
	}
	for _, name := range peers {
		n, _ := s.Views.NodeDetail(name)
		all["node "+name] = fmt.Sprint(n.ID, n.SlotsUsed, *n.Slots, n.Address)
	}
	return all
}

// finishEverything clears every fault and lets every attempt succeed. No job may be left waiting.
func (w *walk) finishEverything() {
	w.restart() // this also clears the nodes' failure streaks
	w.connect(append([]string{"desk"}, peers...)...)
	w.resume(peers...)
	w.pass(5 * time.Second)
	for len(w.running()) > 0 {
		for len(w.running()) > 0 {
			w.end(w.running()[0].Ref.String(), 0, time.Minute)
		}
		w.pass(time.Second) // a retry's back-off may be running
	}
	for _, row := range w.rows() {
		if !row.State.Ended() {
			w.t.Errorf("job %s is still %s: %s\nafter: %q", row.Ref, row.State, row.Reason, w.log)
		}
	}
	for _, name := range peers {
		if n, _ := w.Views.NodeDetail(name); n.SlotsUsed != 0 || len(w.agents[name].attempts) > 0 {
			w.t.Errorf("%s still has %d slots in use, and %v\nafter: %q", name, n.SlotsUsed, w.agents[name].sortedKeys(), w.log)
		}
	}
}
