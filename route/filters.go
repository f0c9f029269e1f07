package route

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/tiering"
)

// filter is step 1. What rules a node out for good comes before what may pass.
func filter(n *Node, j *demand) finding {
	switch {
	case j.Node != "" && j.Node != n.Name:
		return finding{NotPinned, "is not the pinned node"}
	case slices.Contains(j.Exclude, n.Name):
		return finding{Excluded, "is excluded"}
	case j.NeedsCluster != "" && n.Cluster == nil:
		return finding{NoExecutor, "is not a Slurm cluster"}
	}
	var later finding
	for i := range j.Needs {
		if f := j.Needs[i].check(n); f.code.Never() {
			return f
		} else if later.passed() {
			later = f
		}
	}
	for _, check := range [...]func(*Node, *demand) finding{checkSize, checkCardCount, checkSensitive, checkExecutor, checkAgent, checkSite} {
		if f := check(n, j); f.code.Never() {
			return f
		} else if later.passed() {
			later = f
		}
	}
	return cmp.Or(checkAwake(n), later)
}

func checkAwake(n *Node) finding {
	switch {
	case n.Link == Down:
		return finding{IsDown, "is down"}
	case n.Drained:
		return finding{IsDrained, strings.TrimSuffix("is drained: "+n.DrainReason, ": ")}
	case n.Cluster != nil && n.Cluster.Trouble != "":
		return finding{IsDown, "is down: " + n.Cluster.Trouble}
	case n.Link == Connecting || !n.Probed:
		return finding{IsDown, "is connecting"}
	case n.SetAside != "":
		return finding{SetAside, "is set aside: " + n.SetAside}
	}
	return finding{}
}

func checkSize(n *Node, j *demand) finding {
	switch {
	case n.Cluster != nil:
		return checkClusterSize(n, j)
	case n.Slots != nil && *n.Slots == 0:
		return finding{TooSmall, "takes no jobs"}
	case n.Slots != nil && *n.Slots < j.Slots():
		return finding{TooSmall, "has " + text.Count(*n.Slots, "slot") + ", needs " + strconv.Itoa(j.Slots())}
	case j.Memory > 0 && n.RAMGB.Known && n.RAMGB.Value < units.Gigabytes(j.Memory):
		return finding{TooSmall, "has " + n.RAMGB.words("GB of RAM") + ", needs " + units.Bytes(j.Memory)}
	case j.Memory > 0 && !n.RAMGB.Known && n.Probed:
		return finding{Unknown, "has unknown RAM, needs " + units.Bytes(j.Memory)}
	}
	return finding{}
}

func checkSensitive(n *Node, j *demand) finding {
	if j.Sensitive && !n.Sensitive {
		return finding{NotSensitive, "is not marked for sensitive jobs"}
	}
	return finding{}
}

func checkExecutor(n *Node, j *demand) finding {
	switch {
	case n.Executors == nil:
		return finding{}
	case len(n.Executors) == 0:
		return finding{NoExecutor, "fits, but has no executor yet"}
	case j.Executor != "" && !slices.Contains(n.Executors, j.Executor):
		return finding{NoExecutor, strings.TrimSuffix("fits, but has no "+string(j.Executor)+" executor: "+n.WhyNoExecutor[j.Executor], ": ")}
	}
	return finding{}
}

func checkAgent(n *Node, j *demand) finding {
	for _, needed := range j.Capabilities {
		if n.Capabilities != nil && !slices.Contains(n.Capabilities, needed) {
			return finding{OldAgent, "has an older hecate, which cannot honour its " + needed}
		}
	}
	return finding{}
}

func checkSite(n *Node, j *demand) finding {
	if j.Site.Path == "" || j.Site.Shared && (n.Local || j.Travels && n.Cluster != nil) {
		return finding{}
	}
	switch found, asked := n.Sites[j.Site]; {
	case found:
		return finding{}
	case !asked:
		return finding{NotProbed, "has not been probed for " + j.Site.Path}
	case j.Site.Shared:
		return finding{NoDirectory, "does not share this directory, so try --workdir copy --out GLOB"}
	}
	return finding{NoDirectory, "has no directory " + j.Site.Path}
}

func (need *Need) check(n *Node) finding {
	switch need.subject {
	case tagSubject:
		return need.checkTag(n)
	case localSubject:
		return need.expect(n.Local, "is this machine", "is not this machine")
	case batterySubject:
		return need.checkBattery(n)
	case osSubject:
		return need.checkName(n.OS)
	case archSubject:
		return need.checkName(n.Arch)
	case cmdSubject:
		found, asked := n.Commands[need.name]
		if !asked {
			return need.notProbed()
		}
		return need.checkPresence(found)
	case ramSubject:
		return need.compare(n, n.RAMGB, "GB of RAM")
	case vramSubject:
		return need.compare(n, n.VRAMGB, "GB of VRAM")
	case coresSubject:
		return need.compare(n, n.Cores, "cores")
	default:
		return need.checkTier(n)
	}
}

func (need *Need) notProbed() finding {
	return finding{NotProbed, "has not been probed for " + need.text}
}

// expect fails with one wording if a fact holds that must not, and with the other if the reverse.
func (need *Need) expect(holds bool, ifHolds, ifNot string) finding {
	switch {
	case holds != need.not:
		return finding{}
	case holds:
		return finding{Lacks, ifHolds + ", needs " + need.text}
	}
	return finding{Lacks, ifNot + ", needs " + need.text}
}

func (need *Need) checkPresence(present bool) finding {
	switch {
	case present != need.not:
		return finding{}
	case present:
		return finding{Lacks, "has " + need.text[1:] + ", needs " + need.text}
	}
	return finding{Lacks, "lacks " + need.text}
}

func (need *Need) checkTag(n *Node) finding {
	detected, declared := slices.Contains(n.Tags, need.name), slices.Contains(n.DeclaredTags, need.name)
	if !detected && !declared && (n.Executors == nil || len(n.Executors) > 0) {
		switch {
		case !n.Probed && (isAPI(need.name) || need.name == "display"):
			return need.notProbed()
		case n.CardsError != "" && isAPI(need.name):
			return finding{NotProbed, "has unknown GPUs: " + n.CardsError}
		}
	}
	f := need.checkPresence(detected || declared)
	if !f.passed() && declared && !detected {
		f.detail = "is declared to have " + need.name + ", needs " + need.text
	}
	return f
}

func (need *Need) checkName(actual string) finding {
	switch {
	case actual == "":
		return need.notProbed()
	case (actual == need.name) != need.not:
		return finding{}
	}
	return finding{Lacks, "is " + actual + ", needs " + need.text}
}

func (need *Need) checkBattery(n *Node) finding {
	if !n.Probed {
		return need.notProbed()
	}
	f := need.expect(slices.Contains(n.Tags, "battery") || slices.Contains(n.DeclaredTags, "battery"), "is on battery", "is on mains power")
	if !f.passed() && (need.not && n.Past.Mains || !need.not && n.Past.Battery) {
		f.code = NotNow
	}
	return f
}

func (need *Need) checkTier(n *Node) finding {
	holds := func(t tiering.Tier) bool { return need.holdsFor(float64(t.Rank())) }
	switch {
	case n.Cluster != nil:
		return finding{Unknown, "has no tier, as a cluster is not measured; needs " + need.text}
	case n.Tier == "":
		return need.notProbed()
	case holds(n.Tier):
		return finding{}
	case slices.ContainsFunc(n.Past.Tiers, holds):
		return finding{NotNow, "has tier " + string(n.Tier) + " at present, needs " + need.text}
	}
	return finding{TooSmall, "has tier " + string(n.Tier) + ", needs " + need.text}
}

func (need *Need) compare(n *Node, q Quantity, unit string) finding {
	switch {
	case !q.Known && !n.Probed:
		return need.notProbed()
	case !q.Known && need.subject == vramSubject && n.CardsError != "":
		return finding{NotProbed, "has unknown vram: " + n.CardsError}
	case !q.Known:
		return finding{Unknown, "has unknown " + string(need.subject) + ", needs " + need.text}
	case need.holdsFor(shown(q.Value)):
		return finding{}
	case need.op[0] == '>':
		return finding{TooSmall, "has " + q.words(unit) + ", needs " + need.text}
	}
	return finding{Lacks, "has " + q.words(unit) + ", needs " + need.text}
}

// shown rounds as a verdict does, so that "has 24 GB" never fails vram>=24.
func shown(value float64) float64 {
	if value >= 100 {
		return math.Round(value)
	}
	return math.Round(10*value) / 10
}

func (q Quantity) words(unit string) string {
	if q.Declared {
		return "a declared " + units.Number(q.Value) + " " + unit
	}
	return units.Number(q.Value) + " " + unit
}

// declared lists the needs that a node meets only on its owner's word. A tag that
// could never be detected does not count.
func declared(n *Node, j *demand) (needs []string) {
	for _, need := range j.Needs {
		detectable := need.subject == tagSubject && !need.not && (isAPI(need.name) || need.name == "display")
		if detectable && !slices.Contains(n.Tags, need.name) ||
			need.subject == ramSubject && n.RAMGB.Declared || need.subject == vramSubject && n.VRAMGB.Declared {
			needs = append(needs, need.text)
		}
	}
	return needs
}
