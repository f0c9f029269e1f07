package nodes

import (
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// Requirement is a precondition of an action. It returns the reason why the node does not meet it, or "".
type Requirement func(clientapi.Node) string

// MustBeAdded requires a member of the swarm, as opposed to a machine that has only been seen.
func MustBeAdded(n clientapi.Node) string {
	return draw.When(n.State == clientapi.Seen, n.Name+" has only been seen; a adds it")
}

// MustBeUp requires a node that is connected.
func MustBeUp(n clientapi.Node) string { return draw.When(!n.State.Up(), n.Name+" is not connected") }

// MustNeedLogin requires a node that is waiting for an interactive login.
func MustNeedLogin(n clientapi.Node) string {
	return draw.When(n.Problem != ssh.NeedsLogin && n.Problem != ssh.AccountRefused, n.Name+" needs no login")
}

// ToggleDrain asks for confirmation, and then drains a node or resumes a drained one.
func ToggleDrain(h screen.Host, n clientapi.Node) {
	verb, effect, outcome := "Drain", "Its running jobs finish, and it takes no new ones.", "drained"
	if n.Paused {
		verb, effect, outcome = "Resume", "It takes jobs again.", "resumed"
	}
	request := clientapi.DrainRequest{Nodes: []string{n.Name}, Resume: n.Paused}
	dialog.Confirm(h, verb+" "+n.Name+"?", func() {
		screen.Act(h, clientapi.Drain, request, func([]clientapi.Node) {
			screen.Say(h, style.Plain, n.Name+" is "+outcome)
		})
	}, effect)
}

// Remove asks for confirmation, and then removes a node from the swarm.
func Remove(h screen.Host, n clientapi.Node) {
	effect := "hecate forgets it and stops dialling it."
	if n.SlotsUsed > 0 {
		slots := text.Count(n.SlotsUsed, "busy slot")
		effect += " The jobs in its " + slots + " are cancelled, or lost if the node is unreachable."
	}
	request := clientapi.RemoveRequest{Node: n.Name, Force: n.SlotsUsed > 0}
	dialog.Confirm(h, "Remove "+n.Name+"?", func() {
		screen.Act(h, clientapi.Remove, request, func([]job.Ref) { screen.Say(h, style.Plain, "removed "+n.Name) })
	}, effect)
}

// Reprofile measures a node again.
func Reprofile(h screen.Host, n clientapi.Node) {
	screen.Say(h, style.Plain, "profiling "+n.Name)
	screen.Act(h, clientapi.Measure, clientapi.MeasureRequest{Node: n.Name}, func(p profile.Profile) {
		if p.Caveat != "" {
			screen.Say(h, style.Strong, "the new profile of "+n.Name+" was "+p.Caveat+", so it replaces no clean baseline")
			return
		}
		speeds := units.Number(p.GFLOPS.Value) + " GFLOPS, " + units.Number(p.MemoryGBps.Value) + " GB/s"
		screen.Say(h, style.Good, "profiled "+n.Name+": "+speeds)
	})
}

// TogglePower asks for confirmation, and then starts a node that is not up, or stops one that is.
func TogglePower(h screen.Host, n clientapi.Node) {
	verb, effect, outcome := "Stop", "It stays on if anybody is using it.", clientapi.PowerOff
	if !n.State.Up() {
		verb, effect, outcome = "Start", "If it is a paid node, it costs money from now on.", clientapi.PowerOn
	}
	request := clientapi.PowerRequest{Nodes: []string{n.Name}, On: outcome == clientapi.PowerOn}
	dialog.Confirm(h, verb+" "+n.Name+"?", func() {
		screen.Act(h, clientapi.SetPower, request, func(wire.None) { screen.Say(h, style.Plain, n.Name+" is "+string(outcome)) })
	}, effect)
}
