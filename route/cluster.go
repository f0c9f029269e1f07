package route

import (
	"slices"
	"strconv"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Cluster is a Slurm cluster, as the node that is its login host stands for it. The node's Cores
// and RAMGB are those of its largest machine. Slurm sees to slots, memory and cards.
type Cluster struct {
	Nodes, Cores int
	// GPUs is the most on one machine.
	GPUs int
	// BurstAfter is how long a job must have waited for the rest of the swarm, if that could run it.
	BurstAfter time.Duration
	// Limits has the longest job of each partition that sets one, and under "" that for a job that names none.
	Limits map[string]time.Duration
	// Room is how many more attempts it may be handed, of Most.
	Room, Most int
	// Trouble says why it takes no jobs at present, or is empty.
	Trouble string
}

// checkClusterSize leaves it to Slurm whether a job that spans machines has enough on each.
func checkClusterSize(n *Node, j *demand) finding {
	switch c := n.Cluster; {
	case n.Slots != nil && *n.Slots == 0:
		return finding{TooSmall, "takes no jobs"}
	case !n.Probed:
	case j.Machines > c.Nodes:
		return finding{TooSmall, "has " + text.Count(c.Nodes, "machine") + ", needs " + strconv.Itoa(j.Machines)}
	case j.Spans && j.Slots() > c.Cores:
		return finding{TooSmall, "has " + text.Count(c.Cores, "core") + ", needs " + strconv.Itoa(j.Slots())}
	case j.cards > 0 && c.GPUs == 0:
		return finding{Lacks, "has no GPU"}
	case j.Spans:
	case float64(j.Slots()) > n.Cores.Value:
		return finding{TooSmall, "has " + n.Cores.words("cores") + " on its largest machine, needs " + strconv.Itoa(j.Slots())}
	case units.Gigabytes(j.Memory) > n.RAMGB.Value:
		return finding{TooSmall, "has " + n.RAMGB.words("GB of RAM") + " on its largest machine, needs " + units.Bytes(j.Memory)}
	case j.cards > c.GPUs:
		return finding{TooSmall, "has " + text.Count(c.GPUs, "GPU") + " on its largest machine, needs " + strconv.Itoa(j.cards)}
	case j.VRAM > 0 && !n.VRAMGB.Known:
		return finding{Unknown, "has unknown vram, needs " + units.Bytes(j.VRAM) + "; declare vram_gb"}
	case units.Gigabytes(j.VRAM) > n.VRAMGB.Value:
		return finding{TooSmall, "has " + n.VRAMGB.words("GB of VRAM") + ", needs " + units.Bytes(j.VRAM)}
	}
	return finding{}
}

func (c *Cluster) live() finding {
	if c.Room <= 0 {
		return finding{ClusterFull, "has the " + strconv.Itoa(c.Most) + " jobs that it may be given at once"}
	}
	return finding{}
}

func (c *Cluster) tooLong(j *demand) bool {
	limit, limited := c.Limits[j.Partition]
	return limited && j.Time > limit
}

// holdBack keeps a job from the clusters that are only for what the swarm cannot do in time. It returns the
// nodes that still fit, and why a cluster among them may be used.
func (j *demand) holdBack(fitting []candidate, waiting *[]candidate) (rest []candidate, why func(*Node) string) {
	own := func(c candidate) bool { return c.Cluster == nil }
	now, later := slices.ContainsFunc(fitting, own), slices.ContainsFunc(*waiting, own)
	for _, c := range fitting {
		switch {
		case !own(c) && (now || later) && c.Cluster.tooLong(j): // Slurm would hold it for good, unless a qos says otherwise
			c.judge(LiveState, NotYet, "allows "+units.Duration(c.Cluster.Limits[j.Partition])+", needs "+units.Duration(j.Time))
		case own(c) || c.Cluster.BurstAfter == 0 || !now && (!later || slices.Contains(j.Overdue, c.Name)):
			rest = append(rest, c)
		case now:
			c.judge(LiveState, NotYet, "is kept for jobs that have waited "+units.Duration(c.Cluster.BurstAfter))
		default:
			c.judge(LiveState, NotYet, "takes it after "+units.Duration(c.Cluster.BurstAfter)+" of waiting")
			*waiting = append(*waiting, c)
		}
	}
	return rest, func(n *Node) string {
		switch {
		case n.Cluster == nil || now:
			return ""
		case !later:
			return "at once, as no other node can ever run it"
		case n.Cluster.BurstAfter > 0:
			return "as it has waited " + units.Duration(n.Cluster.BurstAfter) + " for the swarm"
		}
		return "as the swarm has no room now"
	}
}
