//go:build linux

package e2e

import (
	"fmt"

	"hecate/internal/testing/testnet"
)

// A fault breaks something, and returns the function that repairs it. Some faults ignore the victim and hit the desk.
type fault struct {
	name  string
	cause func(c *chaos, victim *testnet.Host) (repair func())
	// remote is set if the fault concerns only the laptop's link to the desk.
	remote bool
}

// Patterns for pkill -f.
const (
	coordinatorPattern = "[s]erve coordinator"
	agentPattern       = "[s]erve agent"
	keeperPattern      = "[h]ecate keeper"
	relayPattern       = "[s]erve relay"
	pipePattern        = "[p]ipe --queue"
	sshPattern         = "^ssh "
)

var faults = []fault{
	{name: "kill coordinator", cause: sendSignal("KILL", coordinatorPattern)},
	{name: "freeze coordinator", cause: sendSignal("STOP", coordinatorPattern)},
	{name: "kill agent", cause: sendSignal("KILL", agentPattern)},
	{name: "freeze agent", cause: sendSignal("STOP", agentPattern)},
	{name: "kill keepers", cause: killKeepers},
	{name: "freeze keepers", cause: sendSignal("STOP", keeperPattern)},
	{name: "kill ssh", cause: sendSignal("KILL", sshPattern)},
	{name: "freeze ssh", cause: sendSignal("STOP", sshPattern)},
	{name: "cut cable", cause: cutCable},
	{name: "cut power", cause: cutPower},
	{name: "fill disk", cause: fillDisk},
	{name: "upgrade", cause: upgrade},
	{name: "kill relay", cause: sendSignal("KILL", relayPattern), remote: true},
	{name: "kill the relay's far end", cause: sendSignal("KILL", pipePattern), remote: true},
}

func sendSignal(signal, pattern string) func(*chaos, *testnet.Host) func() {
	return func(c *chaos, h *testnet.Host) func() {
		switch {
		case pattern == relayPattern:
			h = c.laptop
		case h == c.laptop && pattern == sshPattern:
		case h == c.laptop, pattern == coordinatorPattern, pattern == pipePattern, pattern == sshPattern:
			h = c.desk
		}
		h.Try("pkill -" + signal + " -f '" + pattern + "'")
		return func() { h.Try("pkill -CONT -f '" + pattern + "'") }
	}
}

func killKeepers(c *chaos, h *testnet.Host) func() {
	if h == c.laptop {
		h = c.desk
	}
	c.mayLose[h.Name] = true
	return sendSignal("KILL", keeperPattern)(c, h)
}

func cutCable(_ *chaos, h *testnet.Host) func() {
	h.Unplug()
	return h.PlugIn
}

func cutPower(c *chaos, h *testnet.Host) func() {
	c.mayLose[h.Name] = true
	h.PowerOff()
	return h.PowerOn
}

func fillDisk(c *chaos, h *testnet.Host) func() {
	c.filled[h.Name] = true
	h.Try("cd .local; fallocate -l $(($(df -k --output=avail . | tail -1) - 1024))K filler; cat /dev/zero >filler2")
	return func() { h.Run("rm -f .local/filler .local/filler2") }
}

// upgrade gives the desk or the laptop a newer version than any other host has.
func upgrade(c *chaos, h *testnet.Host) func() {
	if h != c.laptop {
		h = c.desk
	}
	c.installNextVersion(h)
	return func() {}
}

func (c *chaos) installNextVersion(h *testnet.Host) {
	c.installs++
	h.Install(hecateOfVersion(c.t, fmt.Sprintf("9.%d.0", 1000+c.installs)), "hecate")
}
