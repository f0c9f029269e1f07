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
}

// Patterns for pkill -f.
const (
	coordinatorPattern = "[s]erve coordinator"
	agentPattern       = "[s]erve agent"
	keeperPattern      = "[h]ecate keeper"
	sshPattern         = "^ssh "
)

var faults = []fault{
	{"kill coordinator", sendSignal("KILL", coordinatorPattern)},
	{"freeze coordinator", sendSignal("STOP", coordinatorPattern)},
	{"kill agent", sendSignal("KILL", agentPattern)},
	{"freeze agent", sendSignal("STOP", agentPattern)},
	{"kill keepers", killKeepers},
	{"freeze keepers", sendSignal("STOP", keeperPattern)},
	{"kill ssh", sendSignal("KILL", sshPattern)},
	{"freeze ssh", sendSignal("STOP", sshPattern)},
	{"cut cable", cutCable},
	{"cut power", cutPower},
	{"fill disk", fillDisk},
	{"upgrade", upgrade},
}

func sendSignal(signal, pattern string) func(*chaos, *testnet.Host) func() {
	return func(c *chaos, h *testnet.Host) func() {
		if pattern == coordinatorPattern || pattern == sshPattern { // these run only on the desk
			h = c.desk
		}
		h.Try("pkill -" + signal + " -f '" + pattern + "'")
		return func() { h.Try("pkill -CONT -f '" + pattern + "'") }
	}
}

func killKeepers(c *chaos, h *testnet.Host) func() {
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

func upgrade(c *chaos, _ *testnet.Host) func() {
	c.installNextVersion()
	return func() {}
}

func (c *chaos) installNextVersion() {
	c.installs++
	c.desk.Install(hecateOfVersion(c.t, fmt.Sprintf("9.%d.0", 1000+c.installs)), "hecate")
}
