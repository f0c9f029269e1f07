package checks

import (
	"fmt"

	"hecate/profile"
)

// Nodes are alike if they have the same system, processor and cards. It takes a majority of three or more to be the rule.
var versionDrift = Check{
	Code: "version-drift", Area: Host, Scope: OnNode,
	judge: func(e *Exam) {
		kind, own := describeBuild(e.Profile)
		like, usual, builds := 0, own, e.Swarm.buildsOf(kind)
		for build, nodes := range builds {
			if like += nodes; nodes > builds[usual] {
				usual = build
			}
		}
		if like < 3 {
			e.Unchecked = "fewer than three nodes are like it"
		} else if usual != own && 2*builds[usual] > like {
			e.report(Symptom{
				Severity: Info, Summary: "its kernel or driver differs from like nodes",
				Evidence: evidence("it has %s; %d of the %d like it have %s", own, builds[usual], like, usual),
				Cause:    "an update or a reboot that did not reach every node", Next: "bring it into line, if jobs behave differently there",
				Command: "hecate exec all -- uname -r",
			})
		}
	},
}

// describeBuild returns what a machine is, and what it runs.
func describeBuild(p *profile.Profile) (kind, build string) {
	if p == nil {
		return "", ""
	}
	if build = "kernel " + p.Host.Kernel; len(p.Host.GPUs) > 0 && p.Host.GPUs[0].Driver != "" {
		build += " and driver " + p.Host.GPUs[0].Driver
	}
	return fmt.Sprint(p.Host.OS, p.Host.Arch, p.Host.CPU, p.GPUName), build
}

func (s *Swarm) buildsOf(kind string) map[string]int {
	if s.builds == nil {
		s.builds = map[string]map[string]int{}
		for _, n := range s.Nodes {
			if kind, build := describeBuild(n.Profile); kind != "" && s.builds[kind] == nil {
				s.builds[kind] = map[string]int{build: 1}
			} else if kind != "" {
				s.builds[kind][build]++
			}
		}
	}
	return s.builds[kind]
}
