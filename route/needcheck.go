package route

import (
	"math"
	"slices"

	"hecate/internal/render/units"
	"hecate/tiering"
)

// check tests the need against a node.
func (need *Need) check(n *Node) result {
	switch need.subject {
	case tagSubject:
		return need.checkTag(n)
	case localSubject:
		return need.checkFact(n.Local, "holds the queue", "does not hold the queue")
	case batterySubject:
		return need.checkBattery(n)
	case osSubject:
		return need.checkName(n.OS)
	case archSubject:
		return need.checkName(n.Arch)
	case cmdSubject:
		found, probed := n.Commands[need.name]
		if !probed {
			return need.notProbed()
		}
		return need.checkPresence(found)
	case ramSubject:
		return need.checkQuantity(n, n.RAMGB, "GB of RAM")
	case vramSubject:
		return need.checkQuantity(n, n.VRAMGB, "GB of VRAM")
	case coresSubject:
		return need.checkQuantity(n, n.Cores, "cores")
	default:
		return need.checkTier(n)
	}
}

func (need *Need) notProbed() result {
	return result{NotProbed, "has not been probed for " + need.text}
}

// checkFact checks a yes-or-no fact about a node. ifHolds and ifNot describe the node in a failure's detail.
func (need *Need) checkFact(holds bool, ifHolds, ifNot string) result {
	switch {
	case holds != need.negated:
		return result{}
	case holds:
		return result{Lacks, ifHolds + ", needs " + need.text}
	}
	return result{Lacks, ifNot + ", needs " + need.text}
}

func (need *Need) checkPresence(present bool) result {
	switch {
	case present != need.negated:
		return result{}
	case present:
		return result{Lacks, "has " + need.text[1:] + ", needs " + need.text}
	}
	return result{Lacks, "lacks " + need.text}
}

// anyGPU is a tag that every node with a card has. Unlike cuda, it does not make the job take one.
const anyGPU = "gpu"

func (need *Need) checkTag(n *Node) result {
	detected, declared := slices.Contains(n.Tags, need.name), slices.Contains(n.DeclaredTags, need.name)
	detected = detected || need.name == anyGPU && len(n.Cards) > 0
	// A missing tag may still be detected, unless the table gives the node no executor.
	if !detected && !declared && (n.Executors == nil || len(n.Executors) > 0) {
		switch {
		case !n.Probed && (isDetectable(need.name) || need.name == anyGPU):
			return need.notProbed()
		case n.CardsError != "" && isAPI(need.name):
			return result{NotProbed, "has unknown GPUs: " + n.CardsError}
		}
	}
	res := need.checkPresence(detected || declared)
	if !res.passed() && declared && !detected {
		res.detail = "is declared to have " + need.name + ", needs " + need.text
	}
	return res
}

// isDetectable reports whether an agent can detect the tag. Other tags are known from the table alone.
func isDetectable(tag string) bool { return isAPI(tag) || tag == "display" }

func (need *Need) checkName(actual string) result {
	switch {
	case actual == "":
		return need.notProbed()
	case (actual == need.name) != need.negated:
		return result{}
	}
	return result{Lacks, "is " + actual + ", needs " + need.text}
}

func (need *Need) checkBattery(n *Node) result {
	if !n.Probed {
		return need.notProbed()
	}
	onBattery := slices.Contains(n.Tags, "battery") || slices.Contains(n.DeclaredTags, "battery")
	heldBefore := need.negated && n.Past.Mains || !need.negated && n.Past.Battery
	res := need.checkFact(onBattery, "is on battery", "is on mains power")
	if !res.passed() && heldBefore {
		res.code = NotNow
	}
	return res
}

func (need *Need) checkTier(n *Node) result {
	holds := func(t tiering.Tier) bool { return need.holdsFor(float64(t.Rank())) }
	switch {
	case n.Cluster != nil:
		return result{Unknown, "has no tier, as a cluster is not measured; needs " + need.text}
	case n.Tier == "":
		return need.notProbed()
	case holds(n.Tier):
		return result{}
	case slices.ContainsFunc(n.Past.Tiers, holds):
		return result{NotNow, "has tier " + string(n.Tier) + " at present, needs " + need.text}
	}
	detail := "has tier " + string(n.Tier) + ", needs " + need.text
	if n.Understated {
		detail += ", but was measured under load"
	}
	return result{TooSmall, detail}
}

func (need *Need) checkQuantity(n *Node, q Quantity, unit string) result {
	switch {
	case !q.Known && !n.Probed:
		return need.notProbed()
	case !q.Known && need.subject == vramSubject && n.CardsError != "":
		return result{NotProbed, "has unknown vram: " + n.CardsError}
	case !q.Known:
		return result{Unknown, "has unknown " + string(need.subject) + ", needs " + need.text}
	case need.holdsFor(roundAsShown(q.Value)):
		return result{}
	case need.op[0] == '>':
		return tooSmall(q.format(unit), need.text)
	}
	return result{Lacks, "has " + q.format(unit) + ", needs " + need.text}
}

// roundAsShown rounds a value as a verdict prints it, so that a node that "has 24 GB" never fails vram>=24.
func roundAsShown(value float64) float64 {
	if value >= 100 {
		return math.Round(value)
	}
	return math.Round(10*value) / 10
}

func (q Quantity) format(unit string) string {
	if q.Declared {
		return "a declared " + units.Number(q.Value) + " " + unit
	}
	return units.Number(q.Value) + " " + unit
}

// needsMetByDeclaration lists the needs that the node meets only by a value declared in the table. It leaves out
// tags that can never be detected, since those are always declared.
func needsMetByDeclaration(n *Node, r *request) (needs []string) {
	for i := range r.Needs {
		if need := &r.Needs[i]; need.reliesOnDeclaration(n) {
			needs = append(needs, need.text)
		}
	}
	return needs
}

func (need *Need) reliesOnDeclaration(n *Node) bool {
	switch need.subject {
	case tagSubject:
		return !need.negated && isDetectable(need.name) && !slices.Contains(n.Tags, need.name)
	case ramSubject:
		return n.RAMGB.Declared
	case vramSubject:
		return n.VRAMGB.Declared
	default:
		return false
	}
}
