package checks

import (
	"fmt"

	"hecate/profile"
)

var versionDrift = Check{Code: "version-drift", Area: Host, Scope: OnNode, evaluate: checkVersionDrift}

// checkVersionDrift compares a node with similar nodes: those with the same OS, CPU and GPU model. It needs at least
// three of them, and a majority that agrees on other versions.
func checkVersionDrift(e *Evaluation) {
	hardware, own := describeNode(e.Profile)
	counts := e.Swarm.versionCounts(hardware)
	similar, commonest := 0, own
	for versions, n := range counts {
		similar += n
		if n > counts[commonest] {
			commonest = versions
		}
	}
	if similar < 3 {
		e.Unchecked = "fewer than three similar nodes"
		return
	}
	if commonest == own || 2*counts[commonest] <= similar {
		return
	}
	e.report(Symptom{
		Severity: Info,
		Summary:  "the kernel or GPU driver differs from similar nodes",
		Evidence: evidence("this node has %s; %d of %d similar nodes have %s", own, counts[commonest], similar, commonest),
		Cause:    "an update or a reboot that did not reach every node",
		Next:     "update or reboot the node if jobs behave differently on it",
		Command:  "hecate exec all -- uname -r",
	})
}

// describeNode returns a key that is equal for similar nodes, and the node's kernel and GPU driver versions. Both are
// empty for a nil profile.
func describeNode(p *profile.Profile) (hardware, versions string) {
	if p == nil {
		return "", ""
	}
	versions = "kernel " + p.Host.Kernel
	if len(p.Host.GPUs) > 0 && p.Host.GPUs[0].Driver != "" {
		versions += " and driver " + p.Host.GPUs[0].Driver
	}
	return fmt.Sprint(p.Host.OS, p.Host.Arch, p.Host.CPU, p.GPUName), versions
}

// versionCounts returns how many of the nodes with the given hardware run each combination of versions.
func (s *Swarm) versionCounts(hardware string) map[string]int {
	if s.versions == nil {
		s.versions = countVersions(s.Nodes)
	}
	return s.versions[hardware]
}

func countVersions(nodes []*Node) map[string]map[string]int {
	counts := map[string]map[string]int{}
	for _, n := range nodes {
		hardware, versions := describeNode(n.Profile)
		if hardware == "" {
			continue
		}
		if counts[hardware] == nil {
			counts[hardware] = map[string]int{}
		}
		counts[hardware][versions]++
	}
	return counts
}
