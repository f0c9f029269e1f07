package state

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/share"
	"hecate/profile"
	"hecate/route"
)

// cardTrendLength is two minutes of samples.
const cardTrendLength = 60

// countCards returns clientapi.Node's FreeCards and CardCount.
func (n *node) countCards(now time.Time) (free, all int) {
	if n.Facts == nil || n.isCluster() {
		return 0, 0
	}
	sharing := cmp.Or(n.sharingAt(now), &share.View{})
	for _, gpu := range n.Facts.Host.GPUs {
		card := n.card(gpu)
		_, booked := sharing.BookedAgainst(share.Demand{Longest: time.Nanosecond}, card.UUID)
		if card.Fresh && !card.Whole && card.Shared == 0 && card.Foreign+card.Unusable == "" && !booked {
			free++
		}
	}
	return free, len(n.Facts.Host.GPUs)
}

// Cards describes every GPU of the swarm.
func (v *Views) Cards() (board clientapi.CardBoard) {
	world := v.planner.world()
	plan := v.planner.planCards(world)
	for i := range world.Nodes {
		r := &world.Nodes[i]
		n := v.nodes.get(r.Name)
		if n.isCluster() {
			continue
		}
		for index := range r.Cards {
			card := v.card(n, r, index, world.Holds[r.Name])
			card.Next = v.turnsOn(card, plan.Turns)
			if delay := plan.FreeAt(r, card.GPU.UUID); card.Obstacle == "" || delay > 0 && n.link() == route.Up && !r.Drained {
				card.FreeAt, card.Available = v.timeIn(delay), delay == 0
			}
			board.Cards = append(board.Cards, card)
		}
	}
	for _, turn := range plan.Turns {
		listed := func(use clientapi.CardUse) bool { return use.Job.Ref.Job == turn.Job }
		if turn.Job != 0 && !slices.ContainsFunc(board.Waiting, listed) {
			board.Waiting = append(board.Waiting, v.turnView(turn))
		}
	}
	return board
}

// timeIn returns the time after a delay, or zero if that is unknown.
func (v *Views) timeIn(delay time.Duration) time.Time {
	if delay == scheduler.Unknown {
		return time.Time{}
	}
	return v.now.Add(delay).Round(time.Second)
}

// card describes a card as it is now.
func (v *Views) card(n *node, r *route.Node, index int, holds []scheduler.Hold) clientapi.Card {
	card := clientapi.Card{Node: n.Name, Index: index, GPU: n.Facts.Host.GPUs[index].Identity()}
	if load := n.sample(); load != nil {
		if i := slices.IndexFunc(load.GPUs, func(read profile.GPU) bool { return read.UUID == card.GPU.UUID }); i >= 0 {
			card.GPU, card.Trend = load.GPUs[i], n.cardTrend(i)
		}
	}
	card.Obstacle = cardObstacle(n, r, r.Cards[index])
	card.Asleep = n.resting() && n.powerEntry().CanStart() && n.unable(v.shared) == "" && !r.Drained
	card.Holders = v.holdersOf(card.GPU, holds)
	for i := 0; !n.connected && i < len(card.Holders); i++ {
		card.Holders[i].Until = time.Time{}
	}
	for _, b := range cmp.Or(n.sharing, &share.View{}).Bookings {
		if !b.Lapsed && b.Until.After(v.now) && (len(b.Cards) == 0 || slices.Contains(b.Cards, card.GPU.UUID)) {
			card.Bookings = append(card.Bookings, b)
		}
	}
	return card
}

func (n *node) cardTrend(index int) (trend []float32) {
	for _, point := range n.trend[max(0, len(n.trend)-cardTrendLength):] {
		if index < len(point.GPUs) {
			trend = append(trend, point.GPUs[index])
		}
	}
	return trend
}

func cardObstacle(n *node, r *route.Node, card route.Card) string {
	switch {
	case card.Unusable != "":
		return "it " + card.Unusable
	case n.resting():
		return "its node is " + string(n.Power.State)
	case r.Link == route.Connecting:
		return "its node is connecting"
	case r.Link != route.Up:
		return "its node is down"
	case r.Drained || r.SetAside != "":
		return "its node is drained"
	case !card.Fresh:
		return "it gives no reading"
	case r.Busy != "":
		return "its node is busy"
	case r.Slots != nil && r.SlotsUsed >= *r.Slots:
		return "its node has no free slot"
	}
	return ""
}

func (v *Views) holdersOf(gpu profile.GPU, holds []scheduler.Hold) (holders []clientapi.CardUse) {
	for _, hold := range holds {
		if slices.Contains(hold.Cards, gpu.UUID) {
			until := v.timeIn(cmp.Or(hold.Expected, scheduler.Unknown))
			holders = append(holders, clientapi.CardUse{Job: v.named(hold.Key.Ref), User: hold.User, Until: until})
		}
	}
	slices.SortFunc(holders, func(a, b clientapi.CardUse) int {
		return cmp.Or(cmp.Compare(a.User, b.User),
			cmp.Compare(a.Job.Ref.Job, b.Job.Ref.Job), cmp.Compare(a.Job.Ref.Task, b.Job.Ref.Task))
	})
	if gpu.Foreign == "" {
		return holders
	}
	outsider := clientapi.CardUse{Process: gpu.Foreign}
	if i := slices.IndexFunc(gpu.Processes, func(p profile.GPUProcess) bool { return !p.Own }); i >= 0 {
		outsider.User = gpu.Processes[i].User
	}
	return append(holders, outsider)
}

func (v *Views) turnsOn(card clientapi.Card, turns []scheduler.Turn) (next []clientapi.CardUse) {
	for _, turn := range turns {
		if turn.Node == card.Node && slices.Contains(turn.Cards, card.GPU.UUID) {
			next = append(next, v.turnView(turn))
		}
	}
	return next
}

func (v *Views) turnView(t scheduler.Turn) clientapi.CardUse {
	return clientapi.CardUse{
		Job: v.named(t.Job.Ref()), User: t.User, From: v.timeIn(t.Start), Until: v.timeIn(t.End), Node: t.Node,
	}
}

// named returns the zero value for a job that this queue does not have.
func (v *Views) named(ref job.Ref) clientapi.Named {
	if e := v.jobs.get(ref.Job); e != nil {
		return clientapi.Named{Ref: ref, Name: e.Request.Name()}
	}
	return clientapi.Named{}
}
