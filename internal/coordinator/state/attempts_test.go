package state_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"hecate/internal/job"
)

func TestNothingIsOfferedOrReleasedBeforeItIsOnDisk(t *testing.T) {
	r := newRig(t, "", "a")
	r.diskFull = true
	r.submit("")
	saved, err := r.Effects.Saved(r.Effects.Mark() - 1)
	if saved || err == nil || len(r.agents["a"].attempts) > 0 {
		t.Fatalf("saved is %t, %v; the agent has %v", saved, err, r.agents["a"].attempts)
	}
	r.diskFull = false
	r.settle()
	r.expect("1", "running on a")

	r.diskFull = true
	r.end("1", 3, time.Second)
	r.restart()
	r.diskFull = false
	r.expect("1", "running on a")
	r.connect("a")
	r.expect("1", "failed on a: exit 3")
	if left := r.agents["a"].attempts; len(left) > 0 {
		t.Errorf("the agent still has %v", left)
	}
}

func TestAnOfferThatMayHaveArrivedWaitsForItsNode(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.agents["a"].dropsOrders = true
	r.submit("prefer=a")
	r.disconnect("a")
	r.pass(time.Hour)
	r.expect("1", "queued on no node: may have started on a, which is down*`hecate cancel 1` and `hecate retry 1`")
	r.connect("a")
	r.expect("1", "running on a")
	if attempt := r.job("1").Attempt; attempt != 1 {
		t.Errorf("an offer that never arrived counted: this is attempt %d", attempt)
	}
}

func TestTheAdviceForAnUnansweredOfferWorks(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.agents["a"].dropsOrders = true
	r.submitArray(1)
	r.disconnect("a")
	r.expect("1", "queued on no node: *may have started on a, which is down")
	r.cancel("1_1")
	r.retry("1_1", "")
	r.expect("1_1", "running on b")
}

func TestAnAcceptedAttemptMovesOnlyOnceItsRevocationIsConfirmed(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.agents["a"].slow = true
	r.submit("prefer=a")
	r.expect("1", "queued on no node: starting on a")
	r.agents["a"].dropsOrders = true
	r.drain("", "a")
	r.pass(time.Minute)
	r.expect("1", "queued on no node: being taken back from a")
	r.disconnect("a")
	r.connect("a")
	r.expect("1", "running on b")
}

func TestACancelOutlastsBothARestartAndARetry(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.submit("prefer=a")
	r.disconnect("a")
	r.expect("1", "running on a: a has been silent since")
	r.cancel("1")
	r.retry("1", "")
	r.restart()
	r.connect("a", "b")
	r.expect("1", "running on b")
	if left := r.agents["a"].attempts; len(left) > 0 {
		t.Errorf("a still has %v", left)
	}
}

func TestTimeIsSplitWithoutComparingClocks(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("cpus=2", "")
	r.pass(time.Minute)
	r.end("1", 0, time.Minute)
	r.disconnect("a")
	r.end("2", 0, 5*time.Second)
	r.pass(time.Hour)
	r.connect("a")
	if j := r.job("2"); *j.Wait != time.Minute || *j.Travel != 0 || *j.Work != 5*time.Second {
		t.Errorf("wait %v, travel %v, work %v", *j.Wait, *j.Travel, *j.Work)
	}
}

func TestFinishedJobsExpireAndIdsAreNotReused(t *testing.T) {
	r := newRig(t, "", "a")
	r.end(r.submit(""), 0, time.Second)
	r.pass(31 * 24 * time.Hour)
	r.restart()
	if _, err := r.Views.Job(r.ref("1")); err == nil {
		t.Error("job 1 still exists after 31 days")
	}
	if id := r.submit(""); id != "2" {
		t.Errorf("the next job is %s", id)
	}
}

// After any sequence of link failures, crashes and full disks, every saved job ends and no attempt starts twice.
func TestRandomFaultsLoseNothing(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "", "a", "b")
			ids := r.submitAmidFaults(rand.New(rand.NewPCG(seed, 0)))
			r.diskFull = false
			r.restart()
			r.connect("a", "b")
			for range 40 {
				r.endAny("a", 0)
				r.endAny("b", 0)
				r.tick(time.Minute) // longer than any retry's back-off
			}
			for _, id := range ids {
				if j := r.job(id); j.State != job.Done && j.State != job.Failed {
					t.Errorf("job %s has not ended properly: %+v", id, j)
				}
			}
			r.expectNoRepeats()
		})
	}
}

// submitAmidFaults takes 80 random steps on nodes a and b, and returns the ids of the jobs that it submitted.
func (r *rig) submitAmidFaults(random *rand.Rand) (ids []string) {
	for range 80 {
		name := []string{"a", "b"}[random.IntN(2)]
		switch random.IntN(9) {
		case 0, 1:
			r.diskFull = false
			if len(ids) < 12 {
				ids = append(ids, r.submit("retries=1"))
			}
		case 2, 3:
			r.endAny(name, random.IntN(2))
		case 4:
			r.disconnect(name)
		case 5:
			r.disconnect(name)
			r.connect(name)
		case 6:
			r.agents[name].dropsOrders = true
		case 7:
			r.diskFull = !r.diskFull
		default:
			r.restart()
		}
		if n, _ := r.Views.Node(name); n.SlotsUsed > 2 {
			r.t.Fatalf("%s has %d slots in use", name, n.SlotsUsed)
		}
		r.pass(time.Second)
	}
	return ids
}

// endAny ends the oldest attempt that is running on a node, if there is one.
func (r *rig) endAny(node string, code int) {
	a := r.agents[node]
	for _, key := range a.starts {
		if status := a.attempts[key]; status != nil && status.Phase == job.Started {
			r.end(key.Ref.String(), code, time.Minute)
			return
		}
	}
}
