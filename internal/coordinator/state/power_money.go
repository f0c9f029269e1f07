package state

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"hecate/exec"
	"hecate/internal/capacity/stats"
	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
	"hecate/route"
)

const (
	// daysKept is how many days' spending is remembered.
	daysKept = 62
	// saveSpendingEvery bounds nothing but the work after a crash: the time since the last save is counted then.
	saveSpendingEvery = time.Minute
)

// bill adds what the paid nodes have cost since it was last called. They are taken to run on while no coordinator does.
func (p *Power) bill() {
	meta, rate, wasOver := &p.effects.meta, 0.0, p.overBudget()
	for _, n := range p.nodes.all() {
		if state := n.Power.State; state != "" && state != clientapi.PowerOff {
			rate += n.powerEntry().CostPerHour
		}
	}
	for from := meta.BilledTo.In(p.now.Location()); rate > 0 && !meta.BilledTo.IsZero() && from.Before(p.now); {
		to := time.Date(from.Year(), from.Month(), from.Day()+1, 0, 0, 0, 0, from.Location())
		if to.After(p.now) {
			to = p.now
		}
		spent := clientapi.Spent{Day: from.Format(time.DateOnly), Amount: rate * to.Sub(from).Hours()}
		if last := len(meta.Spent) - 1; last >= 0 && meta.Spent[last].Day == spent.Day {
			spent.Amount, meta.Spent = spent.Amount+meta.Spent[last].Amount, meta.Spent[:last]
		}
		meta.Spent, from = stats.Push(slices.Clone(meta.Spent), spent, daysKept), to
	}
	meta.BilledTo, p.spentToday = p.now.Round(0), 0
	if last := len(meta.Spent) - 1; last >= 0 && meta.Spent[last].Day == p.now.Format(time.DateOnly) {
		p.spentToday = meta.Spent[last].Amount
	}
	if rate > 0 && p.now.Sub(p.savedAt) >= saveSpendingEvery {
		p.savedAt = p.now
		p.effects.editMeta()
	}
	if p.overBudget() != wasOver {
		p.effects.needPlan(atOnce)
		for _, n := range p.nodes.all() {
			p.effects.showRow(n.Name)
		}
	}
}

func (s *shared) overBudget() bool {
	return s.table.BudgetPerDay != nil && s.spentToday >= *s.table.BudgetPerDay
}

func (s *shared) budgetSpent() string {
	return "today's budget of " + units.Money(*s.table.BudgetPerDay) + " is spent"
}

// cost returns an attempt's share of its node since its unit started: that of the slots or of the cards, whichever is more.
func (a *attempt) cost(u unit, now time.Time) float64 {
	n := a.node
	if !n.isPaid() || !a.Phase.Begun() || !u.started() || n.slots() == nil {
		return 0
	}
	share := float64(a.Slots) / float64(max(a.Slots, *n.slots()))
	if n.Facts != nil && len(a.Cards) > 0 {
		share = max(share, float64(len(a.Cards))/float64(max(len(a.Cards), len(n.Facts.Host.GPUs))))
	}
	return share * n.powerEntry().CostPerHour * max(0, a.ranUntil(u.run.Started, now).Sub(u.run.Started).Hours())
}

// ranUntil returns the last time at which an attempt is known to have run. Its end may be heard of much later.
func (a *attempt) ranUntil(started, now time.Time) time.Time {
	switch n := a.node; {
	case a.result != nil && a.result.Work > 0:
		return started.Add(min(a.result.Work, now.Sub(started)))
	case a.result != nil && a.result.Ending == exec.Lost && n.silentFrom.After(started):
		return n.silentFrom
	case !n.connected && n.LastHeard.After(started):
		return n.LastHeard
	}
	return now
}

// addOpenCost charges a unit for an attempt that it is about to leave behind.
func (u unit) addOpenCost(now time.Time) {
	if a := u.attempt(); a != nil {
		for _, part := range a.parts() {
			if !part.gone {
				u.addCost(part.cost(u, now))
			}
		}
	}
}

// addCost charges a unit, and its array, for an attempt that is over.
func (u unit) addCost(amount float64) {
	if u.run.Cost += amount; u.isTask() {
		u.job.Cost += amount
	}
}

// cost includes that of the attempts which still run.
func (u unit) cost(now time.Time) float64 {
	total := u.run.Cost
	for _, a := range u.running() {
		if own, ok := a.unit(); ok {
			total += a.cost(own, now)
		}
	}
	return total
}

// Money returns what the paid nodes have cost and could gain, or nil if there never were any.
func (s *State) Money() *clientapi.Money {
	if s.Effects.meta.Spent == nil && !slices.ContainsFunc(s.Nodes.all(), (*node).isPaid) {
		return nil
	}
	return &clientapi.Money{
		Days: s.Effects.meta.Spent, Today: s.spentToday, Budget: s.table.BudgetPerDay, Renting: s.Dispatcher.renting(),
	}
}

// renting compares the free nodes with the fewest paid ones that clear the backlog almost as soon as all of them would.
func (d *Dispatcher) renting() *clientapi.Renting {
	swarm, backlog, r := d.world().Swarm, d.queue.ready.Backlog(), &clientapi.Renting{}
	var nodes, paid []route.Node
	for _, n := range swarm.Nodes {
		if n.Power != nil && n.Power.CostPerHour > 0 {
			paid, r.Unknown = append(paid, n), r.Unknown || n.Power.Unmeasured
		} else {
			nodes = append(nodes, n)
		}
	}
	for i := range backlog {
		b := &backlog[i]
		if e := d.jobs.get(b.First); e.isArray() && *e.Array.Count(job.Done) > 0 {
			b.Each = e.Array.Work / time.Duration(e.taskCounts().Ended)
		} else {
			b.Each = scheduler.Duration(swarm, b.Job, "")
		}
		r.Jobs, r.Unknown = r.Jobs+b.Count, r.Unknown || b.Each == 0
	}
	if r.Jobs == 0 || len(paid) == 0 {
		return nil
	} else if r.Unknown {
		return r
	}
	slices.SortStableFunc(paid, func(a, b route.Node) int { return cmp.Compare(a.Power.CostPerHour, b.Power.CostPerHour) })
	r.Here, _ = scheduler.Clearing(d.table, nodes, backlog)
	best, _ := scheduler.Clearing(d.table, slices.Concat(nodes, paid), backlog)
	if best == 0 || best == r.Here {
		return nil
	}
	r.Nodes = sort.Search(len(paid), func(count int) bool {
		took, ok := scheduler.Clearing(d.table, slices.Concat(nodes, paid[:count]), backlog)
		return ok && count > 0 && took <= best+best/10
	})
	work, _ := scheduler.Clearing(d.table, slices.Concat(nodes, paid[:r.Nodes]), backlog)
	for _, n := range paid[:r.Nodes] {
		r.Rented = max(r.Rented, work+n.Power.Usually)
		r.Cost += n.Power.CostPerHour * (work + n.Power.Usually + d.table.Nodes[n.Name].Power.IdleStop).Hours()
	}
	return r
}
