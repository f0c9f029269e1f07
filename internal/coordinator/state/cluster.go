package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/slurm"
	"hecate/internal/slurm/sbatch"
	"hecate/profile"
	"hecate/route"
)

// usualMaxJobs is how many attempts a cluster is handed at once, unless the table says otherwise.
const usualMaxJobs = 1000

// isCluster reports whether the node is a login host, which stands for its cluster and runs nothing itself.
func (n *node) isCluster() bool { return slices.Contains(n.entry.Executors, route.Slurm) }

// cluster returns what sinfo last said, which may be nothing.
func (n *node) cluster() slurm.Cluster {
	if n.Facts == nil || n.Facts.Cluster == nil {
		return slurm.Cluster{}
	}
	return *n.Facts.Cluster
}

// clusterTrouble says why a cluster that can be reached takes no jobs, or returns "".
func (n *node) clusterTrouble() string {
	switch c := n.cluster(); {
	case !n.isCluster() || n.link() != route.Up:
	case c.Trouble != "":
		return "Slurm does not answer: " + text.Clip(c.Trouble, maxNote)
	case !c.Usable():
		return "no partition is up with a node that is"
	}
	return ""
}

// clusterProfile has what sinfo tells of the largest machine. Nothing is measured there.
func (n *node) clusterProfile() *profile.Profile {
	c, p := n.cluster(), profile.Profile{}
	if c.Nodes > 0 {
		p.Host = profile.Host{OS: n.Facts.Host.OS, Arch: n.Facts.Host.Arch, Cores: c.NodeCores, RAM: c.NodeMemory, Tags: c.Tags()}
		p.NodeID, p.RAMGB = n.ID, profile.Figure{Value: units.Gigabytes(c.NodeMemory), Source: profile.Detected, Note: "its largest machine, by sinfo"}
	}
	if c.NodeGPUs > 0 {
		p.GPUName = fmt.Sprintf("%dx %s", c.NodeGPUs, cmp.Or(strings.Join(c.Models, " or "), "GPU"))
	}
	return new(n.complete(p))
}

func (n *node) describeCluster(r *route.Node) {
	c, most := n.cluster(), cmp.Or(n.entry.Slurm.MaxJobs, usualMaxJobs)
	r.Cluster = &route.Cluster{Nodes: c.Nodes, Cores: c.Cores, GPUs: c.NodeGPUs, BurstAfter: n.entry.BurstAfter, Room: most - len(n.attempts), Most: most, Trouble: n.clusterTrouble()}
	if r.Score, r.Cluster.Limits = 0, timeLimits(c, n.entry.Slurm.Partition); c.Nodes > 0 {
		r.Probed, r.OS, r.Arch, r.Tags = true, n.Facts.Host.OS, n.Facts.Host.Arch, c.Tags()
		r.Cores = route.Quantity{Value: float64(c.NodeCores), Known: true}
	}
}

// timeLimits returns those of a cluster's partitions. usual is the one that the table names, if any.
func timeLimits(c slurm.Cluster, usual string) map[string]time.Duration {
	limits := map[string]time.Duration{}
	for _, p := range c.Partitions {
		if limit, _ := sbatch.ParseTime(p.Limit); limit > 0 {
			if limits[p.Name] = limit; p.Name == usual || usual == "" && p.Default {
				limits[""] = limit
			}
		}
	}
	return limits
}

// partitions gives "main: 6 idle, 2 allocated; gpu: down".
func partitions(c slurm.Cluster) string {
	var parts []string
	for _, p := range c.Partitions {
		parts = append(parts, p.Name+": "+cmp.Or(when(!p.Up, "down"), fmt.Sprintf("%d idle, %d allocated", p.Idle, p.Allocated)))
	}
	return text.Clip("Slurm; "+strings.Join(parts, "; "), maxNote)
}

// allocated returns the share of a cluster's working cores that jobs have, or nil. A node in several partitions counts in each.
func allocated(c slurm.Cluster) *float64 {
	var used, all int
	for _, p := range c.Partitions {
		used, all = used+p.Allocated, all+p.Allocated+p.Idle
	}
	if all == 0 || c.Trouble != "" {
		return nil
	}
	return new(float64(used) / float64(all))
}

// overdue lists the clusters whose burst_after a job has waited for, and has it reviewed when the next is reached.
func (s *State) overdue(e *entry) (names []string) {
	for _, name := range s.clusters {
		if at := e.Queued.Add(s.table.Nodes[name].BurstAfter); !s.now.Before(at) {
			names = append(names, name)
		} else if s.jobs[e.ID] == e {
			s.alarms.set(at, e.ID)
		}
	}
	return names
}

// handOver prepares a job for a placement on a cluster.
func (s *State) handOver(e *entry, n *node, d *route.Decision) {
	if site := e.Request.Files.Site; site.Shared && !n.Local && !n.sites[site] { // from here on it travels, wherever it runs
		request := *e.Request
		request.Files.Site, request.Files.Mode = route.Site{}, route.Copy
		_ = inherit(&request, nil) // what it names was found when it was submitted
		s.setRequest(e, &request)
	}
	// An array that can run nowhere else leaves its limit to Slurm, so that it need not be submitted a few tasks at a time.
	if e.Request.Limit > 0 && !slices.ContainsFunc(d.Verdicts, func(v route.Verdict) bool { return v.Node != n.Name && !v.Code.Never() }) {
		e.limitedBy = n.Name
	}
}

// batch returns what a cluster is told of a unit besides.
func (s *State) batch(u unit, n *node) *agentapi.Batch {
	r := u.request()
	var script *sbatch.Slurm
	if r.Script != nil {
		script = r.Script.Slurm
	}
	isOwn := func(name string) bool { return s.nodes[strings.ToLower(name)] != nil }
	b := &agentapi.Batch{StageDir: n.entry.Slurm.StageDir, Options: sbatch.Options(text.Clean(r.Name()), r.Options, script, n.entry.Slurm, isOwn)}
	if u.limitedBy != "" {
		b.Limit = r.Limit
	}
	if u.task != job.Whole { // a piece numbers its tasks as it must, and a job sees those of the whole array
		b.Env = sbatch.Run{Task: int64(u.task), Array: r.Tasks}.TaskVariables()
	}
	return b
}

// heldReason says why a cluster has not begun an attempt.
func (a *attempt) heldReason() string {
	if a.holding.ID == "" {
		return "for " + a.node.Name + ": " + text.Clip(a.holding.Reason, maxNote)
	}
	return "Slurm job " + text.Clip(a.holding.ID, 40) + " on " + a.node.Name + ": " + text.Clip(a.holding.Reason, maxNote)
}

// firstHeld returns the attempt that speaks for an array whose tasks all wait in a cluster, or nil.
func (e *entry) firstHeld() (first *attempt) {
	for _, a := range e.attempts {
		if a.Phase.Begun() {
			return nil
		} else if a.holding != nil && a.node.connected && (first == nil || a.compare(first) < 0) {
			first = a
		}
	}
	return first
}

// Unshared reports whether a cluster that could otherwise run a job does not see its shared directory.
func (s *State) Unshared(sub clientapi.Submission) (bool, error) {
	e, err := s.draft(sub)
	if err != nil {
		return false, err
	}
	j := e.whole().routable()
	j.Travels = true
	return slices.ContainsFunc(route.Decide(s.world().Swarm, j).Verdicts, func(v route.Verdict) bool {
		n := s.nodes[v.Node]
		return n.isCluster() && !v.Code.Never() && !n.Local && !n.sites[j.Site]
	}), nil
}

// Answered reports whether Slurm has taken or refused a job that was handed to it. If it refused, it returns that as a decision.
func (s *State) Answered(id job.ID) (refusal *route.Decision, answered bool) {
	e := s.jobs[id]
	if e != nil && e.State == job.Rejected {
		return refusedBy(e), true
	}
	return nil, e == nil || e.State != job.Queued || e.firstHeld() != nil || len(e.attempts) == 0
}

func refusedBy(e *entry) *route.Decision {
	d := &route.Decision{Action: route.Reject, Basis: route.Rule, Type: e.Request.Type, Why: e.Reason}
	if e.Request.Options.Node != "" {
		d.Basis = route.Pinned
	}
	return d
}

// refuse ends a unit that Slurm would not take. If none of its array has begun, the rest would fare no better.
func (s *State) refuse(u unit, n *node, said string) {
	if u.entry.State == job.Queued {
		u = u.whole()
	}
	s.stop(u, job.Rejected, "Slurm on "+n.Name+" refused it: "+said)
	if u.task == job.Whole {
		s.pending.decisions[u.ID] = refusedBy(u.entry)
	}
}

// estimate returns when a cluster expects to begin an attempt, or the zero time.
func (s *State) estimate(status agentapi.Status) time.Time {
	if status.StartsIn <= 0 || status.StartsIn > 300*24*time.Hour { // Slurm says a year for a job behind one with no limit
		return time.Time{}
	}
	return s.now.Add(status.StartsIn).Round(time.Second)
}
