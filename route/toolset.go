package route

import "strings"

// Toolset is some programs of which a node needs one. The zero value asks for nothing.
type Toolset struct {
	// Kind completes "has no", as in "container runtime".
	Kind     string
	Programs []string
}

// ToolPrefix goes before a program's name in Node.Commands to say that hecate can use it, even if it is not on the PATH.
const ToolPrefix = "tool:"

// checkToolset checks that the node has one of the programs.
func checkToolset(n *Node, r *request) result {
	programs := r.Toolset.Programs
	if len(programs) == 0 {
		return result{}
	}
	failure := result{Lacks, "has no " + r.Toolset.Kind + " (" + strings.Join(programs, ", ") + ")"}
	for _, name := range programs {
		if found, probed := n.Commands[ToolPrefix+name]; found {
			return result{}
		} else if !probed {
			failure = result{NotProbed, "has not been probed for " + name}
		}
	}
	return failure
}
