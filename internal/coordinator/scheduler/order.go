package scheduler

import (
	"cmp"
	"container/heap"
	"time"

	"hecate/internal/job"
)

// order iterates over the queue by priority, then fair share, then age. It does not change the queue.
type order struct{ accounts []*account }

// account is a heap of the cursors into one account's lanes, ordered by priority and then age.
type account struct {
	usage   float64
	cursors []*cursor
}

// cursor is a position in a lane.
type cursor struct {
	*lane
	account *account
	index   int // into lane.waiting
	taken   int // how many attempts of the job at index have been passed
}

func (c *cursor) id() job.ID { return c.waiting[c.index].id }

func (q *Queue) order(now time.Time) *order {
	o := &order{}
	byName := map[string]*account{}
	for _, l := range q.lanes {
		a := byName[l.job.Account]
		if a == nil {
			a = &account{usage: q.shares.usage(l.job.Account, now)}
			byName[l.job.Account] = a
			o.accounts = append(o.accounts, a)
		}
		heap.Push(a, &cursor{lane: l, account: a})
	}
	return o
}

// next returns the cursor of the job that comes first, or nil at the end of the queue.
func (o *order) next() (best *cursor) {
	for _, a := range o.accounts {
		if len(a.cursors) == 0 {
			continue
		}
		if c := a.cursors[0]; best == nil || c.before(best) {
			best = c
		}
	}
	return best
}

func (c *cursor) before(other *cursor) bool {
	return cmp.Or(
		cmp.Compare(other.job.Priority, c.job.Priority),
		cmp.Compare(c.account.usage, other.account.usage),
		cmp.Compare(c.id(), other.id()),
	) < 0
}

// take moves past n attempts of the current job, and charges them to its account for the rest of this iteration. c
// must be the cursor that next last returned.
func (c *cursor) take(n int) {
	c.account.usage += float64(n*c.job.Slots()) * upfrontCharge.Seconds()
	c.taken += n
	if c.taken < c.waiting[c.index].count {
		return
	}
	c.index++
	c.taken = 0
	if c.index == len(c.waiting) {
		c.skipLane()
	} else {
		heap.Fix(c.account, 0)
	}
}

// skipLane moves past all remaining jobs of the lane. c must be the cursor that next last returned.
func (c *cursor) skipLane() { heap.Pop(c.account) }

func (a *account) Len() int      { return len(a.cursors) }
func (a *account) Swap(i, j int) { a.cursors[i], a.cursors[j] = a.cursors[j], a.cursors[i] }

func (a *account) Push(c any) {
	a.cursors = append(a.cursors, c.(*cursor)) //nolint:forcetypeassert // only cursors are pushed
}

func (a *account) Less(i, j int) bool {
	x, y := a.cursors[i], a.cursors[j]
	return x.job.Priority > y.job.Priority || x.job.Priority == y.job.Priority && x.id() < y.id()
}

func (a *account) Pop() any {
	a.cursors = a.cursors[:len(a.cursors)-1]
	return nil
}
