package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/slurm"
	"hecate/internal/slurm/sbatch"
	"hecate/profile"
	"hecate/route"
)

// defaultMaxJobs is how many attempts a cluster is given at once, unless the table sets max_jobs.
const defaultMaxJobs = 1000

// isCluster reports whether the node is a login host, which stands for its cluster and runs nothing itself.
func (n *node) isCluster() bool { return slices.Contains(n.section.Executors, route.Slurm) }

// cluster returns what sinfo last said, which may be nothing.
func (n *node) cluster() slurm.Cluster {
	if n.Facts == nil || n.Facts.Cluster == nil {
		return slurm.Cluster{}
	}
	return *n.Facts.Cluster
}

// clusterTrouble says why a cluster whose login host is up takes no jobs, or returns "".
func (n *node) clusterTrouble() string {
	c := n.cluster()
	switch {
	case !n.isCluster() || n.link() != route.Up:
		return ""
	case c.Trouble != "":
		return "Slurm does not answer: " + text.Clip(c.Trouble, maxNote)
	case !c.Usable():
		return "no partition is up and has a working node"
	}
	return ""
}

// clusterProfile describes the cluster's largest machine from sinfo. Nothing is measured there.
func (n *node) clusterProfile() (p profile.Profile) {
	c := n.cluster()
	if c.Nodes > 0 {
		login := n.Facts.Host
		p.NodeID = n.ID
		p.Host = profile.Host{OS: login.OS, Arch: login.Arch, Cores: c.NodeCores, RAM: c.NodeMemory, Tags: c.Tags()}
		p.RAMGB = profile.Figure{
			Value: units.Gigabytes(c.NodeMemory), Source: profile.Detected, Note: "its largest machine, by sinfo",
		}
	}
	if c.NodeGPUs > 0 {
		p.GPUName = fmt.Sprintf("%dx %s", c.NodeGPUs, cmp.Or(strings.Join(c.Models, " or "), "GPU"))
	}
	return p
}

// describeCluster fills in what the router needs to know of a cluster.
func (n *node) describeCluster(r *route.Node) {
	c, maxJobs := n.cluster(), cmp.Or(n.section.Slurm.MaxJobs, defaultMaxJobs)
	r.Score = 0
	r.Cluster = &route.Cluster{
		Nodes: c.Nodes, Cores: c.Cores, GPUs: c.NodeGPUs, BurstAfter: n.section.BurstAfter,
		Room: maxJobs - len(n.attempts), Most: maxJobs, Trouble: n.clusterTrouble(),
		Limits: timeLimits(c, n.section.Slurm.Partition),
	}
	if c.Nodes > 0 {
		r.Probed, r.OS, r.Arch, r.Tags = true, n.Facts.Host.OS, n.Facts.Host.Arch, c.Tags()
		r.Cores = route.Quantity{Value: float64(c.NodeCores), Known: true}
	}
}

// timeLimits returns the limit of each partition that has one. The key "" is for a job that names no partition,
// which goes to the table's partition or else to the cluster's default.
func timeLimits(c slurm.Cluster, tablePartition string) map[string]time.Duration {
	limits := map[string]time.Duration{}
	for _, p := range c.Partitions {
		limit, _ := sbatch.ParseTime(p.Limit)
		if limit <= 0 {
			continue
		}
		limits[p.Name] = limit
		if p.Name == tablePartition || tablePartition == "" && p.Default {
			limits[""] = limit
		}
	}
	return limits
}
