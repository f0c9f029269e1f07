package ui

import (
	"hecate/ui/internal/draw"
	"hecate/ui/internal/jobs"
	"hecate/ui/internal/keymap"
)

// sides returns the sides of a toggle that does undo while isOn, and otherwise do. state completes "it is".
func sides(isOn func() bool, state string, do, undo keymap.Side) []keymap.Side {
	do.Unless = func() string { return draw.When(isOn(), "it is "+state+" already") }
	undo.Unless = func() string { return draw.When(!isOn(), "it is not "+state) }
	return []keymap.Side{do, undo}
}

func (s *selection) nodeIsPaused() bool {
	n, _ := s.selectedNode()
	return n.Paused
}

func (s *selection) nodeIsUp() bool {
	n, _ := s.selectedNode()
	return n.State.Up()
}

func (s *selection) jobsAreHeld() bool {
	if s.actsOnMarks() {
		return jobs.AllHeld(s.jobList.Marked(jobs.MustBeQueued))
	}
	j, _ := s.selectedJob()
	return j.Held
}

func (s *selection) jobIsForwarded() bool {
	j, _ := s.selectedJob()
	return s.jobList.Forwards.URLs(j.Ref) != ""
}

func (s *selection) drainSides() []keymap.Side {
	return sides(s.nodeIsPaused, "drained",
		keymap.Side{Names: "drain", Help: "drain the node (asks)"}, keymap.Side{Names: "resume", Help: "resume the node (asks)"})
}

func (s *selection) powerSides() []keymap.Side {
	return sides(s.nodeIsUp, "up",
		keymap.Side{Names: "wake start power", Help: "start the node (asks)"},
		keymap.Side{Names: "sleep stop power", Help: "stop the node (asks)"})
}

func (s *selection) holdSides() []keymap.Side {
	return sides(s.jobsAreHeld, "held",
		keymap.Side{Names: "hold", Help: "hold the job, or the marked jobs"},
		keymap.Side{Names: "release", Help: "release the job, or the marked jobs"})
}

func (s *selection) forwardSides() []keymap.Side {
	return sides(s.jobIsForwarded, "forwarded",
		keymap.Side{Names: "forward port", Help: "forward the job's port to this machine"},
		keymap.Side{Names: "close", Help: "close the job's forwarded port"})
}
