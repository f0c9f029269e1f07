package route

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// checkFilters is step 1, the hard filters. A permanent failure takes precedence over a temporary one, so that a
// job is never queued for a node that could not run it anyway.
func checkFilters(n *Node, r *request) result {
	switch {
	case r.Node != "" && r.Node != n.Name && (r.Nodes <= 1 || n.Cluster != nil): // a gang is pinned by its first node
		return result{NotPinned, "is not the pinned node"}
	case slices.Contains(r.Exclude, n.Name):
		return result{Excluded, "is excluded"}
	case r.NeedsCluster != "" && n.Cluster == nil:
		return result{NoExecutor, "is not a Slurm cluster"}
	case r.MaySubmit == On && n.Cluster != nil:
		return result{NoExecutor, "is a Slurm cluster, from which a job cannot submit to this queue"}
	case r.CopiesCheckpoint && n.Cluster != nil:
		return result{NoExecutor, "is a Slurm cluster, where hecate cannot tell when a checkpoint is whole"}
	case n.Cluster != nil && (len(r.Ports) > 0 || r.Stdin || r.Idle > 0):
		return result{NoExecutor, "is a Slurm cluster, where --port, --stdin and --idle cannot reach a job"}
	}
	var temporary result // the first temporary failure
	for i := range r.Needs {
		res := r.Needs[i].check(n)
		if res.code.Never() {
			return res
		}
		if temporary.passed() {
			temporary = res
		}
	}
	for _, check := range [...]func(*Node, *request) result{
		checkSize, checkCardCount, checkSensitive, checkExecutor, checkAgent, checkSite, checkData, checkToolset,
	} {
		res := check(n, r)
		if res.code.Never() {
			return res
		}
		if temporary.passed() {
			temporary = res
		}
	}
	if n.Power != nil {
		return checkPower(n, r, temporary)
	}
	return cmp.Or(checkInService(n), temporary)
}

// checkInService checks that the node is connected and accepts jobs.
func checkInService(n *Node) result {
	switch {
	case n.Link == Down:
		return result{IsDown, "is down"}
	case n.Drained:
		return result{IsDrained, withReason("is drained", n.DrainReason)}
	case n.Cluster != nil && n.Cluster.Trouble != "":
		return result{IsDown, "is down: " + n.Cluster.Trouble}
	case n.Link == Connecting || !n.Probed:
		return result{IsDown, "is connecting"}
	case n.SetAside != "":
		return result{SetAside, "is set aside: " + n.SetAside}
	}
	return result{}
}

func checkSize(n *Node, r *request) result {
	switch {
	case !n.takesJobs():
		return result{TooSmall, "takes no jobs"}
	case n.Cluster != nil:
		return checkClusterSize(n, r)
	case n.Slots != nil && *n.Slots < r.Slots():
		return tooSmall(text.Count(*n.Slots, "slot"), strconv.Itoa(r.Slots()))
	case r.Memory > 0 && n.RAMGB.Known && n.RAMGB.Value < units.Gigabytes(r.Memory):
		return tooSmall(n.RAMGB.format("GB of RAM"), units.Bytes(r.Memory))
	case r.Memory > 0 && !n.RAMGB.Known && n.Probed:
		return result{Unknown, "has unknown RAM, needs " + units.Bytes(r.Memory)}
	}
	return result{}
}

func checkSensitive(n *Node, r *request) result {
	if r.Sensitive && !n.Sensitive {
		return result{NotSensitive, "is not marked for sensitive jobs"}
	}
	return result{}
}

func checkExecutor(n *Node, r *request) result {
	switch {
	case n.Executors == nil: // not known yet
		return result{}
	case len(n.Executors) == 0:
		return result{NoExecutor, "fits, but has no executor yet"}
	case r.Executor != "" && !slices.Contains(n.Executors, r.Executor):
		detail := "fits, but has no " + string(r.Executor) + " executor: " + n.WhyNoExecutor[r.Executor]
		return result{NoExecutor, strings.TrimSuffix(detail, ": ")}
	}
	return result{}
}

// checkAgent checks that the agent has every capability that the job needs. An agent whose capabilities are not
// known yet passes.
func checkAgent(n *Node, r *request) result {
	for _, needed := range r.Capabilities {
		if n.Capabilities != nil && !slices.Contains(n.Capabilities, needed) {
			return result{OldAgent, "has an older hecate, which cannot honour its " + needed}
		}
	}
	return result{}
}

// checkSite checks that the node has the directory that the job runs in.
func checkSite(n *Node, r *request) result {
	if r.Site.Path == "" || r.Site.KnownTo(n.Name, n.Local) || r.Site.Shared && r.Travels && n.Cluster != nil {
		return result{}
	}
	found, probed := n.Sites[r.Site]
	switch {
	case found:
		return result{}
	case !probed && !r.Site.Remote:
		return result{NotProbed, "has not been probed for " + r.Site.Path}
	case r.Site.Shared:
		return result{NoDirectory, "does not share this directory, so try --workdir copy --out GLOB"}
	}
	return result{NoDirectory, "has no directory " + r.Site.Path}
}
