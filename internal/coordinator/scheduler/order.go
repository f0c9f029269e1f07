package scheduler

import (
	"cmp"
	"container/heap"
	"time"

	"hecate/internal/job"
)

// order walks the queue by priority, then fair share, then age, without changing it.
type order struct{ accounts []*account }

// account holds the cursors of one account's lanes, as a heap.
type account struct {
	usage   float64
	cursors []*cursor
}

// cursor is a position in a lane.
type cursor struct {
	*lane
	account *account
	index   int
	taken   int // attempts of the job at index
}

func (c *cursor) id() job.ID { return c.waiting[c.index].id }

func (q *Queue) order(now time.Time) *order {
	o, byName := &order{}, map[string]*account{}
	for _, l := range q.lanes {
		a := byName[l.job.Account]
		if a == nil {
			a = &account{usage: q.shares.usage(l.job.Account, now)}
			byName[l.job.Account], o.accounts = a, append(o.accounts, a)
		}
		heap.Push(a, &cursor{lane: l, account: a})
	}
	return o
}

// next returns the cursor of the job whose turn it is, or nil.
func (o *order) next() (best *cursor) {
	for _, a := range o.accounts {
		if len(a.cursors) == 0 {
			continue
		}
		c := a.cursors[0]
		if best == nil || cmp.Or(best.job.Priority-c.job.Priority, cmp.Compare(a.usage, best.account.usage), cmp.Compare(c.id(), best.id())) < 0 {
			best = c
		}
	}
	return best
}

// take moves past n attempts of the job that next returned, and charges them to its account.
func (c *cursor) take(n int) {
	c.account.usage += float64(n*c.job.Slots()) * advance.Seconds()
	if c.taken += n; c.taken < c.waiting[c.index].count {
		return
	}
	if c.index, c.taken = c.index+1, 0; c.index == len(c.waiting) {
		c.drop()
	} else {
		heap.Fix(c.account, 0)
	}
}

// drop moves past the whole lane of the job that next returned.
func (c *cursor) drop() { heap.Pop(c.account) }

func (a *account) Len() int      { return len(a.cursors) }
func (a *account) Swap(i, j int) { a.cursors[i], a.cursors[j] = a.cursors[j], a.cursors[i] }
func (a *account) Push(c any)    { a.cursors = append(a.cursors, c.(*cursor)) } //nolint:forcetypeassert // only order pushes

func (a *account) Less(i, j int) bool {
	x, y := a.cursors[i], a.cursors[j]
	return x.job.Priority > y.job.Priority || x.job.Priority == y.job.Priority && x.id() < y.id()
}

func (a *account) Pop() any {
	a.cursors = a.cursors[:len(a.cursors)-1]
	return nil
}
