package state

import (
	"cmp"
	"slices"

	"hecate/internal/job"
	"hecate/route"
)

// Output says where one attempt's log is.
type Output struct {
	Key      job.Key
	Executor route.Executor
	// Node is the node's current name.
	Node string
	// Up is set if the node is connected, and Removed if it is no longer in the swarm.
	Up, Removed bool
	// Begun is set once there may be output.
	Begun bool
	// Final is set once there will be no more output. Size is then known.
	Final bool
	Size  int64
	// Silent is set if the attempt is known to have ended without output.
	Silent bool
	// Superseded is set if there is a later attempt.
	Superseded bool
	// Settled is set if the job has ended, and no connected node is still killing it.
	Settled bool
	// NoTail is set if the tail that the store has for Key is another part's.
	NoTail bool
}

// Output locates the log of an attempt. Attempt zero means the current one. With preferBegun set, it means the one
// before if the current one has not begun. part is the rank of a gang's node.
func (v *Views) Output(ref job.Ref, attempt, part int, preferBegun bool) (Output, error) {
	u, err := v.jobs.find(ref)
	if err != nil {
		return Output{}, err
	}
	run, a := u.run, u.attempt()
	if attempt == 0 && preferBegun && !u.started() && len(run.Earlier) > 0 {
		attempt = run.Attempt - 1
	}
	attempt = cmp.Or(attempt, run.Attempt)
	out := Output{
		Key: u.key(v.storeID, attempt), Executor: run.Executor, Node: run.Node, Size: run.LogSize,
		Begun: u.started() || run.LogSize > 0, // a build that failed has left its output
		Final: u.ended() && a == nil, Settled: u.ended() && (a == nil || !a.node.connected),
	}
	out.Silent = out.Final && out.Size == 0 && run.Result != nil && attempt == run.Attempt
	nodeID, parts := run.NodeID, run.Parts
	if attempt < run.Attempt {
		out.Superseded, out.Final = true, true
		out.Begun, out.Size = false, 0
		if i := slices.IndexFunc(run.Earlier, func(t job.EarlierAttempt) bool { return t.Attempt == attempt }); i >= 0 {
			trace := run.Earlier[i]
			out.Begun, out.Node, out.Size = true, trace.Node, trace.LogSize
			nodeID, parts = trace.NodeID, trace.Parts
		}
	}
	if part >= 0 && part < len(parts) {
		p := parts[part]
		nodeID, out.Node, out.Size, out.NoTail = p.NodeID, p.Node, p.LogSize, !p.Decided
		out.Silent = out.Final && p.Ended && p.LogSize == 0
	} else if part != 0 {
		out.Begun = false
	}
	if n := v.nodes.withID(nodeID); n != nil {
		out.Node, out.Up = n.Name, n.connected
	} else {
		out.Removed = true
	}
	return out, nil
}
