package capacity

import (
	"testing"
	"time"

	"hecate/internal/protocol/wire"
)

// fakeStore holds buckets in their stored encoding.
type fakeStore map[Key][]byte

func (s fakeStore) save(t *testing.T, l *Ledger) {
	saved, dropped := l.TakeChanges(false)
	for _, b := range saved {
		data, err := wire.Marshal(b)
		if err != nil {
			t.Fatal(err)
		}
		s[b.Key()] = data
	}
	for _, key := range dropped {
		delete(s, key)
	}
}

func (s fakeStore) load(t *testing.T, now time.Time) *Ledger {
	var buckets []Bucket
	for _, key := range sortedKeys(s) {
		b, err := wire.Unmarshal[Bucket](s[key])
		if err != nil {
			t.Fatal(err)
		}
		buckets = append(buckets, b)
	}
	return NewLedger(buckets, now)
}

func TestTwoMonthsWithRestartsTakeBoundedSpaceAndCountEachRunOnce(t *testing.T) {
	const jitter = 1234 * time.Nanosecond // the clock is more precise than a stored time
	stored := fakeStore{}
	l, now := NewLedger(nil, noon), noon
	var runs int64
	for end := noon.Add(60 * 24 * time.Hour); now.Before(end); runs++ {
		// Runs come faster towards the end, so that every compaction tier has buckets.
		now = now.Add(min(20*time.Minute, max(3*time.Second, end.Sub(now)/100)) + jitter)
		l.Advance(now, &Levels{})
		l.Finish("api", Run{Work: time.Duration(runs) * time.Millisecond})
		if runs%50 == 0 {
			stored.save(t, l)
		}
		if runs%500 == 0 {
			l = stored.load(t, now)
		}
	}
	stored.save(t, l)
	buckets := stored.load(t, now).Buckets()

	if len(stored) > 560 {
		t.Errorf("%d buckets are stored", len(stored))
	}
	total := Total(buckets).Types["api"]
	if inSketch := total.Work.AtMost([]float64{1e9})[0]; total.Finished != runs || inSketch != uint64(runs) {
		t.Errorf("of %d runs, %d are counted and %d are in the histogram", runs, total.Finished, inSketch)
	}
	near(t, "the days observed", Snapshot{Buckets: buckets}.Report(MaxWindow).Observed.Hours()/24, 30, 0.02)
}

func TestWithdrawalCountsInTheBucketOfTheArrival(t *testing.T) {
	l := NewLedger(nil, noon)
	l.Arrive("api", 10)
	l.Advance(noon.Add(bucketLength), &Levels{})
	l.Arrive("api", 1)
	before := l.Buckets()

	l.Withdraw("api", 4, noon)
	after := l.Buckets()
	if first, second := after[0].Types["api"].Withdrawn, after[1].Types["api"].Withdrawn; first != 4 || second != 0 {
		t.Errorf("the buckets have %d and %d withdrawals, want 4 and 0", first, second)
	}
	if before[0].Types["api"].Withdrawn != 0 {
		t.Error("a bucket that had been handed out was modified")
	}
}
