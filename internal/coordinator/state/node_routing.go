package state

import (
	"cmp"
	"iter"
	"slices"

	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/profile"
	"hecate/route"
)

var withoutTmux = map[route.Executor]string{route.Tmux: environ.NotFound("tmux")}

// busy says why the guard keeps jobs off the node, or returns "".
func (n *node) busy(table *route.Table) string {
	if !table.Guard.Enabled {
		return ""
	}
	return n.guard.Busy()
}

// reclaimed says why preemptible jobs must leave the node to its owner, or returns "".
func (n *node) reclaimed(table *route.Table) string {
	if !table.Guard.Enabled {
		return ""
	}
	return n.guard.Reclaimed()
}

// routable returns the node as the router sees it.
func (n *node) routable(s *shared) route.Node {
	strength := n.strength()
	r := route.Node{
		Name: n.Name, Local: n.Local, Sensitive: n.sensitive(), Link: n.link(),
		Drained: n.Drained, DrainReason: n.DrainReason, SetAside: n.streak.setAside,
		Busy: cmp.Or(n.busy(s.table), n.declined), Reclaimed: n.reclaimed(s.table), NoRoom: n.noRoom(s.now),
		DeclaredTags: n.section.Tags, DeclaredData: n.section.Data, Commands: n.Commands, Sites: n.sites,
		Executors: n.executors(), Capabilities: n.capabilities,
		RAMGB: strength.ram, VRAMGB: strength.vram, Score: strength.score, Tier: n.Tier, Past: n.Past,
		Understated: n.understated(),
		Slots:       n.slots(), SlotsUsed: n.slotsUsed(), PortsUsed: n.portsUsed(),
	}
	if n.Facts != nil {
		r.SentData = n.Facts.Data
	}
	if r.Sharing, r.Holders = n.sharingAt(s.now), n.holders(); n.drainedForAll() != "" {
		r.Drained, r.DrainReason = true, n.drainedForAll()
	}
	if n.isCluster() {
		n.describeCluster(&r)
	} else if n.Facts != nil {
		n.describeHost(&r)
	}
	for i := 0; n.isShared() && i < len(r.Cards); i++ {
		r.Cards[i].Holder = n.cardHolder(r.Cards[i].UUID, s.now)
	}
	return r
}

func (n *node) describeHost(r *route.Node) {
	host := &n.Facts.Host
	r.Probed, r.OS, r.Arch, r.Tags, r.CardsError = true, host.OS, host.Arch, host.Tags, host.GPUError
	r.Cores = route.Quantity{Value: float64(host.Cores), Known: host.Cores > 0}
	if !slices.Contains(n.Facts.Executors, route.Tmux) {
		r.WhyNoExecutor = withoutTmux
	}
	if load := n.sample(); load != nil && load.Memory != nil {
		free := load.MemoryAvailable + load.Claimed
		for claim := range n.claims() {
			free -= claim.Memory
		}
		r.FreeMemory = &free
	}
	for _, gpu := range host.GPUs {
		r.Cards = append(r.Cards, n.card(gpu))
		if gpu.Unified && !r.VRAMGB.Known { // the score counts unified memory only as RAM, but a job can use it as VRAM
			r.VRAMGB = r.RAMGB
		}
	}
}

// claims yields what every coordinator holds on the node.
func (n *node) claims() iter.Seq[job.Claim] {
	return func(yield func(job.Claim) bool) {
		for _, a := range n.attempts {
			if !a.waitsItsTurn() && !yield(a.Claim) {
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

// card combines what hecate has reserved on a GPU with what the driver reports. The driver alone would miss a job
// that is starting and has not allocated yet.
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
			card.Whole = card.Whole || claim.VRAM == 0
			card.Shared += claim.VRAM
		}
	}
	if load := n.sample(); load != nil {
		if i := slices.IndexFunc(load.GPUs, func(read profile.GPU) bool { return read.UUID == gpu.UUID }); i >= 0 {
			addReading(&card, load.GPUs[i])
		}
	}
	return card
}

func addReading(card *route.Card, reading profile.GPU) {
	var own int64
	for _, p := range reading.Processes {
		if p.Own {
			own += p.Memory
		}
	}
	card.Fresh, card.Foreign = reading.Live, reading.Foreign
	if reading.Used != nil {
		card.Others = max(0, *reading.Used-own)
	}
	if card.Shared > 0 {
		card.Shared = max(card.Shared, own)
	}
}
