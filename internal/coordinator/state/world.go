package state

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"hecate/internal/coordinator/scheduler"
	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/profile"
	"hecate/route"
)

// world returns the snapshot that decisions are made over.
func (s *State) world() scheduler.World {
	w := scheduler.World{Now: s.now, Holds: map[string][]scheduler.Hold{}}
	w.Swarm = route.Swarm{Table: s.table, History: s.history.summary, Nodes: make([]route.Node, 0, len(s.nodes))}
	for _, n := range s.allNodes() {
		if n.leaving {
			continue
		}
		w.Nodes = append(w.Nodes, s.routable(n))
		if holds := s.holds(n, w.Swarm); holds != nil {
			w.Holds[n.Name] = holds
		}
	}
	return w
}

var withoutTmux = map[route.Executor]string{route.Tmux: environ.NotFound("tmux")}

func (s *State) routable(n *node) route.Node {
	r := route.Node{
		Name: n.Name, Local: n.Local, Sensitive: n.sensitive(), Link: n.link(), Drained: n.Drained, DrainReason: n.DrainReason,
		SetAside: n.evidence, Busy: cmp.Or(s.busy(n), n.declined), NoRoom: s.noRoom(n),
		DeclaredTags: n.entry.Tags, Commands: n.Commands, Sites: n.sites, Executors: n.executors(), Tier: n.Tier, Past: n.Past,
		Slots: n.slots(), SlotsUsed: n.slotsUsed(),
	}
	r.RAMGB, r.VRAMGB, r.Score = n.strength().ram, n.strength().vram, n.strength().score
	if n.isCluster() {
		n.describeCluster(&r)
	}
	if n.Facts == nil || n.isCluster() {
		return r
	}
	host := &n.Facts.Host
	r.Probed, r.OS, r.Arch, r.Tags, r.CardsError = true, host.OS, host.Arch, host.Tags, host.GPUError
	if !slices.Contains(n.Facts.Executors, route.Tmux) {
		r.WhyNoExecutor = withoutTmux
	}
	r.Cores = route.Quantity{Value: float64(host.Cores), Known: host.Cores > 0}
	if load := n.sample(); load != nil && load.Memory != nil {
		free := load.MemoryAvailable + load.Claimed
		for claim := range n.claims() {
			free -= claim.Memory
		}
		r.FreeMemory = &free
	}
	for _, gpu := range host.GPUs {
		r.Cards = append(r.Cards, n.card(gpu))
		if gpu.Unified && !r.VRAMGB.Known { // it is not counted twice in a score, but a job can use it
			r.VRAMGB = r.RAMGB
		}
	}
	return r
}

// strength is what routing takes from a node's profile.
type strength struct {
	ram, vram route.Quantity
	score     float64
}

func (n *node) strength() *strength {
	if n.known == nil {
		n.known = &strength{}
		if p := n.profile(); p != nil {
			*n.known = strength{quantity(p.RAMGB), quantity(p.VRAMGB), p.Inputs().Score()}
		}
	}
	return n.known
}

func quantity(f profile.Figure) route.Quantity {
	return route.Quantity{Value: f.Value, Known: f.Known(), Declared: f.Source == profile.Declared}
}

// claims yields what every coordinator holds on the node.
func (n *node) claims() iter.Seq[job.Claim] {
	return func(yield func(job.Claim) bool) {
		for _, a := range n.attempts {
			if !a.rides() && !yield(a.Claim) {
				return
			}
		}
		for _, hold := range n.others {
			if !yield(hold.Claim) {
				return
			}
		}
	}
}

// card joins what the driver says of a GPU with what hecate has reserved on it.
// Either alone would mislead: a job that is starting has not allocated yet.
func (n *node) card(gpu profile.GPU) route.Card {
	card := route.Card{
		UUID: gpu.UUID, API: string(gpu.API), Total: gpu.Total,
		Integrated: gpu.Kind == profile.IntegratedGPU, Instance: gpu.Kind == profile.MIGInstance,
	}
	card.Shadowed = card.Integrated && slices.ContainsFunc(n.Facts.Host.GPUs, func(other profile.GPU) bool {
		return other.API == gpu.API && other.Kind != profile.IntegratedGPU
	})
	if gpu.Kind == profile.EmptyMIG {
		card.Unusable = "is in MIG mode with no instances"
	}
	for claim := range n.claims() {
		if slices.Contains(claim.Cards, gpu.UUID) {
			card.Whole, card.Shared = card.Whole || claim.VRAM == 0, card.Shared+claim.VRAM
		}
	}
	load := n.sample()
	if load == nil {
		return card
	}
	i := slices.IndexFunc(load.GPUs, func(read profile.GPU) bool { return read.UUID == gpu.UUID })
	if i < 0 {
		return card
	}
	var own int64
	for _, p := range load.GPUs[i].Processes {
		if p.Own {
			own += p.Memory
		}
	}
	card.Fresh, card.Foreign = load.GPUs[i].Live, load.GPUs[i].Foreign
	if used := load.GPUs[i].Used; used != nil {
		card.Others = max(0, *used-own)
	}
	if card.Shared > 0 {
		card.Shared = max(card.Shared, own)
	}
	return card
}

func (s *State) holds(n *node, swarm route.Swarm) (holds []scheduler.Hold) {
	if n.isCluster() {
		return nil
	}
	for _, a := range n.attempts {
		var elapsed, expected time.Duration
		if a.rides() {
			continue
		} else if c := a.pipeline; c != nil && len(c.members) > 1 { // its last may yet begin, that much later
			elapsed = -c.members[len(c.members)-1].Patience - mostLead
		} else if u, ok := s.unitOf(a); ok {
			expected = scheduler.Duration(swarm, u.routable(), n.Name)
			if u.State == job.Running {
				elapsed = s.now.Sub(u.Started)
			}
		}
		holds = append(holds, hold(a.Claim, elapsed, expected))
	}
	for _, other := range n.others {
		holds = append(holds, hold(other.Claim, other.Elapsed+s.now.Sub(n.othersAt), other.Time))
	}
	return holds
}

func hold(claim job.Claim, elapsed, expected time.Duration) scheduler.Hold {
	h := scheduler.Hold{Slots: claim.Slots, Memory: claim.Memory, Cards: claim.Cards, VRAM: claim.VRAM}
	if claim.Time > 0 {
		h.Limit = max(time.Millisecond, claim.Time+route.Grace-elapsed)
	}
	switch {
	case elapsed < expected:
		h.Expected = expected - elapsed
	case elapsed < 2*expected: // a little late is normal; after that, history says nothing
		h.Expected = max(time.Second, expected/10)
	default:
		h.Expected = h.Limit
	}
	return h
}
