package describe

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/profile"
	"hecate/tiering"
)

// Cluster lists the size of a Slurm cluster and of its largest machine. n.Cluster must not be nil.
func Cluster(n clientapi.NodeDetail) (rows Rows) {
	c := n.Cluster
	size := text.Count(c.Nodes, "machine") + ", " + text.Count(c.Cores, "core")
	largest := text.Count(c.NodeCores, "core") + ", " + units.Bytes(c.NodeMemory)
	rows.add(Row{Label: "size", Value: size, Source: profile.Detected, Note: "by sinfo"})
	rows.add(Row{Label: "largest", Value: largest, Source: profile.Detected})
	rows.gpu(n.Profile)
	rows.figure("link", n.Profile.LatencyMS, "ms")
	rows.add(Row{Label: "speed", Value: "never measured", Source: profile.Absent, Note: "nothing runs on a login host"})
	return rows
}

// Machine describes a host: "linux/amd64, 8 cores, AMD EPYC".
func Machine(h profile.Host) string {
	if h.OS == "" {
		return ""
	}
	return text.Clean(strings.TrimSuffix(h.OS+"/"+h.Arch+", "+text.Count(h.Cores, "core")+", "+h.CPU, ", "))
}

// Tier returns a node's tier for a table, or "". A question mark follows one that was measured under load.
func Tier(n clientapi.Node) string {
	if n.Understated && n.Tier != "" {
		return string(n.Tier) + "?"
	}
	return string(n.Tier)
}

// TierInWords returns a tier for a sentence.
func TierInWords(tier tiering.Tier, understated bool) string {
	if understated {
		return string(tier) + " (measured under load)"
	}
	return string(tier)
}

// FreeCards says how many of a node's GPUs are free, as in "1/2 free". It returns "" for a node that has none.
func FreeCards(n clientapi.Node) string {
	switch {
	case n.CardCount == 0:
		return ""
	case !n.State.Up():
		return "-/" + strconv.Itoa(n.CardCount)
	}
	return fmt.Sprintf("%d/%d free", n.FreeCards, n.CardCount)
}

// Score describes a node's score and tier: "4.2, medium; 1.8 short of high".
func Score(n clientapi.NodeDetail) string {
	if n.Score == nil {
		return ""
	}
	words := strconv.FormatFloat(*n.Score, 'f', 1, 64) + ", " + TierInWords(n.Tier, n.Understated)
	short := n.NextTierFrom - *n.Score
	switch {
	case n.Understated:
		return words
	case n.NextTier == "":
		return words + ", the top tier"
	case short <= 0:
		return words + "; on the edge of " + string(n.NextTier)
	default:
		return words + "; " + units.Number(math.Max(short, 0.01)) + " short of " + string(n.NextTier)
	}
}

var gpuKinds = map[string]string{
	string(profile.IntegratedGPU): "integrated",
	string(profile.MIGInstance):   "MIG",
	string(profile.EmptyMIG):      "MIG mode with no instances",
}

// Card describes what a GPU is doing: "train.py, 9.1/24 GB, 71 C".
func Card(card profile.GPU) string {
	if !card.Live {
		return "no reading"
	}
	var parts, users []string
	if kind := gpuKinds[string(card.Kind)]; kind != "" {
		parts = append(parts, kind)
	}
	for _, p := range card.Processes {
		users = append(users, cmp.Or(p.Name, "pid "+strconv.Itoa(p.PID)))
	}
	switch {
	case len(users) > 0:
		parts = append(parts, text.List(slices.Compact(users), 2))
	case card.Foreign != "":
		parts = append(parts, "in use")
	case card.Utilisation == nil || *card.Utilisation < 0.05:
		parts = append(parts, "idle")
	}
	if len(card.Throttles) > 0 {
		parts = append(parts, "throttled: "+strings.Join(card.Throttles, ", "))
	}
	if card.Used != nil && card.Total > 0 {
		parts = append(parts, units.Number(units.Gigabytes(*card.Used))+"/"+units.Number(units.Gigabytes(card.Total))+" GB")
	}
	if card.Celsius != nil {
		parts = append(parts, fmt.Sprintf("%.0f C", *card.Celsius))
	}
	return text.Clean(strings.Join(parts, ", "))
}

// Slots returns a node's used and total slots as "3/16", or "-" if they are unknown.
func Slots(n clientapi.Node) string {
	if n.Slots == nil || n.State == clientapi.Seen {
		return "-"
	}
	return strconv.Itoa(n.SlotsUsed) + "/" + strconv.Itoa(*n.Slots)
}

// Percent formats a load, or "-" if it is unknown.
func Percent(load *float64) string {
	if load == nil {
		return "-"
	}
	return units.Percent(*load)
}

// Heaviest lists what uses a node's processor most. The processes of one job are added up under the job's name, and so
// are those of hecate itself.
func Heaviest(n clientapi.NodeDetail) (users []profile.Process) {
	for _, p := range n.Sample.Heaviest {
		grouped := true
		switch owner, isMine := n.JobOf[p.PID]; {
		case isMine:
			p.Name = "job " + owner.Ref.String() + " " + owner.Name
		case p.Name == "hecate":
			p.Name = "hecate itself"
		case p.Own:
			p.Name, grouped = p.Name+" (a job)", false
		default:
			grouped = false
		}
		p.Name = text.Clean(p.Name)
		if i := slices.IndexFunc(users, func(u profile.Process) bool { return u.Name == p.Name }); grouped && i >= 0 {
			users[i].Cores, users[i].Memory = users[i].Cores+p.Cores, users[i].Memory+p.Memory
		} else {
			users = append(users, p)
		}
	}
	slices.SortStableFunc(users, func(a, b profile.Process) int { return cmp.Compare(b.Cores, a.Cores) })
	return users
}
