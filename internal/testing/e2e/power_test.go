//go:build linux

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
)

// rented is the rest of a section whose commands ask a powerSwitch to act.
const rented = `
start = "[ ! -e /srv/quota ] || { echo InsufficientInstanceCapacity >&2; exit 254; }; echo on {node} >>/srv/power"
stop = "[ ! -e /srv/denied ] || { echo denied >&2; exit 1; }; echo off $HECATE_NODE >>/srv/power"
slots = 1
`

// powerSwitch carries out the lines that nodes' commands append to /srv/power.
type powerSwitch struct {
	desk  *testnet.Host
	hosts map[string]*testnet.Host
	done  int
}

// obey waits for the next line, which must be the one expected, and carries it out.
func (p *powerSwitch) obey(line string) {
	p.done++
	p.desk.Await(fmt.Sprintf("sed -n %dp /srv/power", p.done), "^"+line+"\n")
	if verb, name, _ := strings.Cut(line, " "); verb == "on" {
		p.hosts[name].PowerOn()
	} else {
		p.hosts[name].PowerOff()
	}
}

// sleep stops a node by hand.
func (p *powerSwitch) sleep(t *testing.T, name string) {
	t.Helper()
	wait := p.desk.Start("hecate sleep " + name)
	p.obey("off " + name)
	expect(t, wait(), 0, name+" is off")
}

func TestPoolStartsOnlyWhatTheWorkNeeds(t *testing.T) {
	desk, peers := newLAN(t).threePeers("")
	power := &powerSwitch{desk: desk, hosts: map[string]*testnet.Host{"n2": peers[1], "n3": peers[2]}}
	table := func(more string) {
		setTable(desk, more+"[node.desk]\nslots = 0\n[node.n1]\nslots = 1\n[node.'n[2-3]']\n"+rented+"cost_per_hour = 3600\n")
	}
	table("")
	desk.Await("hecate nodes", "n3 .*3600.00 an hour")
	expect(t, desk.Try("hecate doctor; true"), 0, "could run on unused")
	power.sleep(t, "n2")
	power.sleep(t, "n3")
	expect(t, desk.Try("hecate nodes --json"), 0, `"power": "off"`, `"state": "down"`)
	if result := desk.Try("hecate triage"); strings.Contains(result.Stdout, "node-down") {
		t.Errorf("a node that is off raises a finding: %s", result)
	}

	// The free node comes first, and one more job starts one more node, after a start that has failed.
	expect(t, desk.Try("touch /srv/quota; hecate submit --time 1h '"+sharedGate+"'"), 0, "run: default: n1")
	expect(t, desk.Try("hecate submit --time 1h --node n2 true"), 0, "starting n2, 3600.00 an hour")
	desk.Await("hecate jobs 2", "n2 did not start .*InsufficientInstanceCapacity")
	expect(t, desk.Try("hecate triage; true"), 0, "start-failed")
	desk.Await("cat /srv/power", "off n2\n$")
	power.done++
	desk.Run("rm /srv/quota; hecate cancel 2; hecate submit --time 1h '" + sharedGate + "'")
	power.obey("on n3")
	desk.Await("hecate jobs 3", "running +n3")
	expect(t, desk.Try("hecate sleep n3"), 1, "n3 stays on: it has jobs")
	desk.Await("hecate show 3", `cost +[1-9]`)

	// Over the budget, nothing more is started, and the node stops once its job has ended. Spending outlives a restart.
	table("[defaults]\nbudget_per_day = 1\n")
	desk.Await("hecate nodes", "n2 .*budget of 1.00 is spent")
	desk.Run("hecate submit --time 1h --array 1-4 --exclude n1 true; hecate stop")
	expect(t, desk.Try("hecate capacity"), 0, "of a budget of 1.00", "these 4 jobs: not possible here, or 2h")
	desk.Run("touch /srv/denied /srv/go")
	desk.Await("hecate triage", "CRITICAL n3 .*stop-failed")
	desk.Run("rm /srv/denied")
	power.sleep(t, "n3")
	expectOutput(t, desk, "wc -l </srv/power", strconv.Itoa(power.done))
}

func TestSleepingNodeIsWokenAndStoppedWhenUnused(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.pair("")
	power := &powerSwitch{desk: desk, hosts: map[string]*testnet.Host{"peer": peer}}
	card := l.bare("card", "bash")
	card.Root(`python3 -c 'import socket
s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("", 9)); open("/srv/listening", "w")
if s.recv(200) == b"\xff" * 6 + bytes.fromhex("aabbccddeeff") * 16:
	print("on peer", file=open("/srv/power", "a"))' >/dev/null 2>&1 &`)
	card.Await("ls /srv", "listening")
	login := peer.Terminal(80, 24)
	setTable(desk, "[node.desk]\nslots = 0\n[node.peer]\nwake = 'AA:BB:CC:DD:EE:FF'\nidle_stop = '1s'\n"+
		"stop = 'echo off peer >>/srv/power'\n")
	desk.Await("hecate nodes", "stays on: op is logged in")
	desk.Run("hecate book peer --for 1h")
	desk.Await("hecate nodes", "stays on: it is booked by")
	login.HangUp()
	desk.Run(`hecate unbook $(hecate bookings | awk 'NR == 2 { print $1 }')`)
	power.obey("off peer")
	desk.Await("hecate nodes", "peer +down .* off; starts when a job needs it")

	wait := desk.Start("hecate run --out made 'hostname >made'; cat made")
	power.obey("on peer")
	expect(t, wait(), 0, "starting peer", "peer\n")
	power.obey("off peer")
	desk.Await("hecate route true", `starting peer, usually \d+ s`)
}

func TestNewDiskIsRefusedOrReported(t *testing.T) {
	l := newLAN(t)
	desk, cloud := l.host("desk", "bash"), l.bare("cloud", "bash")
	power := &powerSwitch{desk: desk, hosts: map[string]*testnet.Host{"vm": cloud}}
	cloud.PowerOff()
	section := "[node.desk]\nslots = 0\n[node.vm]\n" + rented + "address = 'echo " + cloud.Addr + "'\ncost_per_hour = 1\n" +
		"idle_stop = '1h'\n"
	setTable(desk, section)
	desk.Await("hecate nodes", "vm +down .* off")
	desk.Run("hecate submit true")
	power.obey("on vm")
	power.obey("off vm")
	desk.Await("hecate jobs 1", "its host key is not trusted")

	// With a person's check.
	wait := desk.Start("hecate wake vm && hecate add --yes vm && hecate wait 1")
	power.obey("on vm")
	expect(t, wait(), 0, cloud.Fingerprint())
	power.sleep(t, "vm")

	// By the table's word, and the node's agent then looks after itself.
	setTable(desk, section+"new_disk = 'trust'\n")
	cloud.NewHostKey()
	wait = desk.Start("hecate check; hecate wake vm; hecate triage; true")
	power.obey("on vm")
	expect(t, wait(), 0, "new-host-key", cloud.Fingerprint())
	setTable(desk, "[node.vm]\nstart = 'true'\nidle_stop = '2s'\non_orphan = 'echo off vm >>/srv/power'\n")
	cloud.Await("ls .local/state/hecate/*/", "on-orphan")
	power.desk = cloud
	desk.PowerOff()
	power.obey("off vm")
}

func TestNodeThatWentOffAloneIsStartedForItsResults(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	power := &powerSwitch{desk: desk, hosts: map[string]*testnet.Host{"peer": peer}}
	desk.Run("hecate submit --out result 'echo begun; " + gate + "; sleep 1; echo ok >result'")
	desk.Await("hecate logs 1", "begun")
	setTable(desk, "[node.desk]\nslots = 0\n[node.peer]\n"+rented+
		"cost_per_hour = 1\nidle_stop = '2s'\non_orphan = 'sync; echo off peer >>/srv/power'\n")
	desk.Await("hecate nodes", "1.00 an hour")
	peer.Await("cat .local/state/hecate/*/on-orphan-*", "off peer")
	desk.Run("hecate stop")
	openGate(peer)
	power.obey("off peer")

	wait := desk.Start("hecate wait 1 && cat result")
	power.obey("on peer")
	expect(t, wait(), 0, "ok")
	power.obey("off peer")
}
