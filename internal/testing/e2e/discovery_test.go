//go:build linux

package e2e

import (
	"strings"
	"testing"

	"hecate/internal/testing/testutil"
)

const avahiService = `<?xml version="1.0" standalone='no'?>
<service-group><name>Somebody's Mac mini</name><service><type>_ssh._tcp</type><port>22</port></service></service-group>
`

func TestSSHOnlyMachineIsSeenAndExpires(t *testing.T) {
	l := newLAN(t)
	avahi := testutil.NeedProgram(t, "avahi-daemon")
	desk, mini := l.host("desk", "bash"), l.bare("mini", "bash")
	mini.Write("avahi/services/ssh.service", avahiService)
	mini.Write("avahi/avahi-daemon.conf", "[server]\nenable-dbus=no\nuse-ipv6=no\n")
	mini.Root("mount --bind avahi /etc/avahi && " + avahi + " --daemonize --no-drop-root --no-chroot --no-rlimits")

	console := desk.Terminal(100, 24)
	console.Keys("hecate", "Enter")
	console.Await(`mini +seen .* offers SSH`)

	// The desk's row is the last before the Profile pane once mini has expired.
	mini.Unplug()
	console.Await(`desk +ready.*\n─ Profile`)
	mini.PlugIn()
	console.Await(`mini +seen`)

	// Adding the machine replaces its row, and leaves no duplicate.
	expect(t, desk.Try("hecate add --yes mini"), 0, "mini is ready")
	console.Await(`desk +ready.*\n +mini +ready.*\n─ Profile`)
}

func TestDiscoveryBrowsesEveryInterfaceAndSkipsAgentsStartedOverSSH(t *testing.T) {
	l := newLAN(t)
	desk, _ := l.pair("")
	other, far := l.host("other", "bash"), l.host("far", "bash")

	// "far" can be reached only through the second interface of "other".
	far.Unplug()
	_, address := other.LinkTo(far)
	far.Run("hecate agent --detach")
	nodes := other.Await("hecate nodes --json", `(?s)"name": "desk".*"name": "far".*"address": "`+address+`"`)
	if strings.Contains(nodes, `"peer"`) {
		t.Errorf("an agent that was started over SSH announces itself:\n%s", nodes)
	}

	// With discovery off, the desk stops announcing itself.
	setTable(desk, "[defaults]\ndiscovery = false\n")
	console := other.Terminal(100, 24)
	console.Keys("hecate", "Enter")
	console.Await(`other +ready.*\n +far +seen.*\n─ Profile`)
}

func TestNodeIsFollowedToANewAddress(t *testing.T) {
	l := newLAN(t)
	desk, laptop := l.host("desk", "bash"), l.host("laptop", "bash")
	laptop.Run("hecate agent --detach")
	desk.Run("hecate add --yes laptop && hecate submit --node laptop '" + gate + "; echo moved'")
	desk.Await("hecate jobs", "running")

	laptop.ChangeAddress()
	openGate(laptop)
	expect(t, desk.Try("hecate wait 1 && hecate logs 1 && hecate nodes --json"), 0, "moved", laptop.Addr)
}
