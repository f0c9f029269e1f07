package route

import (
	"slices"
	"strconv"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Cluster describes a Slurm cluster. The router treats its login host as one Node, whose Cores and RAMGB are those
// of the cluster's largest machine. Slurm, not hecate, allocates slots, memory and cards.
type Cluster struct {
	// Nodes and Cores are totals for the whole cluster.
	Nodes, Cores int
	// GPUs is the largest number of cards on one machine.
	GPUs int
	// BurstAfter is how long a job that another node could run must wait before it goes to the cluster.
	BurstAfter time.Duration
	// Limits holds the time limit of each partition that has one. The key "" is for a job that names no partition.
	Limits map[string]time.Duration
	// Room is how many more attempts the cluster may be given now. Most is its max_jobs limit.
	Room, Most int
	// Trouble says why the cluster takes no jobs at present, or is empty.
	Trouble string
}

// checkClusterSize is the hard filter for a cluster's size. For a job that spans machines it checks only the
// totals, and Slurm decides whether each machine is large enough.
func checkClusterSize(n *Node, r *request) result {
	c, machines, cores := n.Cluster, max(r.Machines, r.Nodes), r.Slots()*max(1, r.Nodes)
	switch {
	case !n.Probed:
		return result{}
	case machines > c.Nodes:
		return tooSmall(text.Count(c.Nodes, "machine"), strconv.Itoa(machines))
	case r.Spans && cores > c.Cores:
		return tooSmall(text.Count(c.Cores, "core"), strconv.Itoa(cores))
	case r.cards > 0 && c.GPUs == 0:
		return result{Lacks, "has no GPU"}
	case r.Spans:
		return result{}
	}
	return checkLargestMachine(n, r)
}

func checkLargestMachine(n *Node, r *request) result {
	const onLargest = " on its largest machine, needs "
	switch {
	case float64(r.Slots()) > n.Cores.Value:
		return result{TooSmall, "has " + n.Cores.format("cores") + onLargest + strconv.Itoa(r.Slots())}
	case units.Gigabytes(r.Memory) > n.RAMGB.Value:
		return result{TooSmall, "has " + n.RAMGB.format("GB of RAM") + onLargest + units.Bytes(r.Memory)}
	case r.cards > n.Cluster.GPUs:
		return result{TooSmall, "has " + text.Count(n.Cluster.GPUs, "GPU") + onLargest + strconv.Itoa(r.cards)}
	case r.VRAM > 0 && !n.VRAMGB.Known:
		return result{Unknown, "has unknown vram, needs " + units.Bytes(r.VRAM) + "; declare vram_gb"}
	case units.Gigabytes(r.VRAM) > n.VRAMGB.Value:
		return tooSmall(n.VRAMGB.format("GB of VRAM"), units.Bytes(r.VRAM))
	}
	return result{}
}

// checkRoom is the live check for a cluster.
func (c *Cluster) checkRoom() result {
	if c.Room <= 0 {
		return result{ClusterFull, "has the " + strconv.Itoa(c.Most) + " jobs that it may be given at once"}
	}
	return result{}
}

func (c *Cluster) exceedsTimeLimit(r *request) bool {
	limit, limited := c.Limits[r.Partition]
	return limited && r.Time > limit
}

// alternatives says whether some node that is not a cluster can run the job now, or could later.
type alternatives struct{ now, later bool }

func findAlternatives(fitting, waiting []candidate) alternatives {
	ordinary := func(c candidate) bool { return c.Cluster == nil }
	return alternatives{now: slices.ContainsFunc(fitting, ordinary), later: slices.ContainsFunc(waiting, ordinary)}
}

// deferClusters removes from fitting the clusters that the job must not use yet, because an ordinary node can run
// it. A cluster that will take the job once it has waited for BurstAfter moves to waiting.
func (r *request) deferClusters(fitting, waiting []candidate, alt alternatives) (newFitting, newWaiting []candidate) {
	newFitting = fitting[:0] // filter in place
	for _, c := range fitting {
		cluster := c.Cluster
		switch {
		case cluster == nil, !alt.now && !alt.later:
			newFitting = append(newFitting, c)
		case cluster.exceedsTimeLimit(r): // Slurm would keep the job pending for ever, unless a qos raises the limit
			limit := cluster.Limits[r.Partition]
			c.setVerdict(LiveState, NotYet, "allows "+units.Duration(limit)+", needs "+units.Duration(r.Time))
		case cluster.BurstAfter == 0, !alt.now && slices.Contains(r.Overdue, c.Name):
			newFitting = append(newFitting, c)
		case alt.now:
			c.setVerdict(LiveState, NotYet, "is kept for jobs that have waited "+units.Duration(cluster.BurstAfter))
		default:
			c.setVerdict(LiveState, NotYet, "takes it after "+units.Duration(cluster.BurstAfter)+" of waiting")
			waiting = append(waiting, c)
		}
	}
	return newFitting, waiting
}

// explainCluster says why the job goes to the chosen cluster. It returns "" if the chosen node is not a cluster,
// or if the cluster won against ordinary nodes that also fit.
func (alt alternatives) explainCluster(chosen *Node) string {
	switch {
	case chosen.Cluster == nil || alt.now:
		return ""
	case !alt.later:
		return "at once, as no other node can ever run it"
	case chosen.Cluster.BurstAfter > 0:
		return "as it has waited " + units.Duration(chosen.Cluster.BurstAfter) + " for the swarm"
	}
	return "as the swarm has no room now"
}
