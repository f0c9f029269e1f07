package state

import (
	"cmp"

	"hecate/internal/job"
	"hecate/route"
)

// Output says where one attempt's log is.
type Output struct {
	Key job.Key
	// Node is the node's present name. Up is set if it is connected, and Removed if it never will be.
	Node        string
	Up, Removed bool
	// Begun is set once there may be output, and Final once there will be no more. Size is then known.
	Begun, Final bool
	Size         int64
	// Silent is set if it is known to have ended without any.
	Silent bool
	// Superseded is set if there is a later attempt, and Settled if the job has ended for good.
	Superseded, Settled bool
	Executor            route.Executor
}

// Output locates the log of an attempt. Attempt zero is the present one or, if
// that has not begun and begun is set, the one before.
func (s *State) Output(ref job.Ref, attempt int, begun bool) (Output, error) {
	u, err := s.findUnit(ref)
	if err != nil {
		return Output{}, err
	}
	if attempt == 0 && begun && u.Started.IsZero() && len(u.Earlier) > 0 {
		attempt = u.Attempt - 1
	}
	out := Output{
		Key: s.keyOf(u, cmp.Or(attempt, u.Attempt)), Node: u.Node, Executor: u.Executor,
		Begun: !u.Started.IsZero(), Final: u.State.Ended() && u.attempt() == nil, Size: u.LogSize, Settled: u.State.Ended() && (u.attempt() == nil || !u.attempt().node.connected),
	}
	out.Silent = out.Final && out.Size == 0 && u.Result != nil && out.Key.Attempt == u.Attempt
	nodeID := u.NodeID
	if out.Key.Attempt < u.Attempt {
		out.Begun, out.Final, out.Size, out.Superseded = false, true, 0, true
		for _, trace := range u.Earlier {
			if trace.Attempt == out.Key.Attempt {
				out.Begun, out.Node, out.Size, nodeID = true, trace.Node, trace.LogSize, trace.NodeID
			}
		}
	}
	n := s.nodeByID(nodeID)
	if out.Removed = n == nil; n != nil {
		out.Node, out.Up = n.Name, n.connected
	}
	return out, nil
}
