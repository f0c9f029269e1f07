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

func (c *console) nodeIsPaused() bool {
	n, _ := c.selectedNode()
	return n.Paused
}

func (c *console) nodeIsUp() bool {
	n, _ := c.selectedNode()
	return n.State.Up()
}

func (c *console) jobsAreHeld() bool {
	if c.actsOnMarks() {
		return jobs.AllHeld(c.jobs.Marked(jobs.MustBeQueued))
	}
	j, _ := c.selectedJob()
	return j.Held
}

func (c *console) jobIsForwarded() bool {
	j, _ := c.selectedJob()
	return c.jobs.Forwards.URLs(j.Ref) != ""
}

func (c *console) drainSides() []keymap.Side {
	return sides(c.nodeIsPaused, "drained",
		keymap.Side{Names: "drain", Help: "drain the node (asks)"}, keymap.Side{Names: "resume", Help: "resume the node (asks)"})
}

func (c *console) powerSides() []keymap.Side {
	return sides(c.nodeIsUp, "up",
		keymap.Side{Names: "wake start power", Help: "start the node (asks)"},
		keymap.Side{Names: "sleep stop power", Help: "stop the node (asks)"})
}

func (c *console) holdSides() []keymap.Side {
	return sides(c.jobsAreHeld, "held",
		keymap.Side{Names: "hold", Help: "hold the job, or the marked jobs"},
		keymap.Side{Names: "release", Help: "release the job, or the marked jobs"})
}

func (c *console) forwardSides() []keymap.Side {
	return sides(c.jobIsForwarded, "forwarded",
		keymap.Side{Names: "forward port", Help: "forward the job's port to this machine"},
		keymap.Side{Names: "close", Help: "close the job's forwarded port"})
}

func (c *console) acknowledgeSides() []keymap.Side {
	return sides(c.triage.IsAcknowledged, "acknowledged",
		keymap.Side{Names: "ack", Help: "acknowledge the finding"},
		keymap.Side{Names: "undo lift", Help: "undo the finding's acknowledgement"})
}

func (c *console) silenceSides() []keymap.Side {
	return sides(c.triage.IsSilenced, "silenced",
		keymap.Side{Names: "silence mute", Help: "silence the finding for a time"},
		keymap.Side{Names: "undo lift", Help: "lift the finding's silence"})
}
