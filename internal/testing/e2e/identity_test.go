//go:build linux

package e2e

import (
	"strings"
	"testing"
)

func TestManyNodesShareOneHome(t *testing.T) {
	l := newLAN(t)
	desk := l.host("desk", "bash")
	for _, name := range []string{"n1", "n2"} {
		l.bare(name, "bash").Write(".bashrc", "export HECATE_HOME=/srv/state")
	}

	expect(t, desk.Try("hecate add --yes 'n[1-2]' && "+
		"hecate run --node n1 hostname && hecate run --node n2 hostname && "+
		"ls /srv/state/*/node-id | wc -l"), 0, "n1\nn2\n2\n")
}

func TestClonedDiskIsNotMistakenForItsOriginal(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.pair("")
	clone := l.bare("clone", "bash")

	// The clone gets the peer's machine id and hecate state.
	peer.Run("cp /etc/machine-id /srv; tar cf /srv/disk .local 2>/dev/null")
	clone.Root("cat /srv/machine-id >/etc/machine-id")
	clone.Run("tar xf /srv/disk")

	desk.Run("hecate submit '" + gate + "; hostname'")
	expect(t, desk.Try("hecate add --yes clone"), 1, "it is the same machine as peer", "if it is a clone")
	openGate(peer)
	expect(t, desk.Try("hecate wait 1 && hecate logs 1"), 0, "peer")
}

func TestTwoMachinesBehindOneAddress(t *testing.T) {
	l := newLAN(t)
	desk, gateway := l.host("desk", "bash"), l.bare("gateway", "bash")
	l.bare("inner", "bash")
	// Port 2222 of the gateway leads to "inner".
	gateway.Run("ssh -fNg -o StrictHostKeyChecking=no -L 2222:inner:22 localhost >/dev/null 2>&1")
	desk.Run("hecate add --yes gateway && hecate add --yes --name second gateway:2222")
	expect(t, desk.Try("hecate run --node gateway hostname; hecate run --node second hostname"), 0, "gateway\ninner\n")
}

func TestNodeKeepsItsJobsWhenItsHostnameChanges(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit '" + gate + "; exit 4'")
	desk.Await("hecate jobs 1", "running")

	desk.Run("hecate stop")
	killDaemon(peer, "agent")
	desk.Root("hostname cafe")
	peer.Root("hostname renamed")

	openGate(peer)
	expect(t, desk.Try("hecate wait 1"), 4)
	if nodes := desk.Run("hecate nodes | cut -d' ' -f1 | xargs"); nodes != "NODE cafe peer" {
		t.Errorf("got %s", nodes)
	}
}

func TestWakingFromSleepMarksNoNodeDown(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit 'sleep 12; touch ~/slept; " + gate + "'") // longer than the silence limit
	desk.Await("hecate jobs 1", "running")

	// Freezing hecate and ssh imitates a laptop that sleeps.
	desk.Run("pkill -STOP -x 'hecate|ssh'")
	peer.Await("ls", "slept")
	desk.Run("pkill -CONT -x 'hecate|ssh'")

	openGate(peer)
	expect(t, desk.Try("hecate wait 1"), 0)
	if log := desk.Run("cat .local/state/hecate/*/coordinator.log"); strings.Contains(log, "not connected") {
		t.Errorf("it lost a node:\n%s", log)
	}
}

func TestProcessThatReusesAJobsPIDIsNotKilled(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit 'echo $PPID $$ >~/ids; exec sleep 600'")
	ids := strings.Fields(peer.Await("cat ids", `\d+ \d+`))
	keeperPID, jobPID := ids[0], ids[1]

	// While the agent is frozen, the job and its keeper die, and another process gets the job's pid.
	peer.Run("pkill -STOP -f '[s]erve agent'; kill -9 " + keeperPID + " " + jobPID)
	peer.Await("kill -0 "+jobPID+" || echo gone", "gone")
	peer.Root("echo $((" + jobPID + " - 1)) >/proc/sys/kernel/ns_last_pid; " +
		"setpriv --reuid op tail -f /dev/null >/dev/null 2>&1 &")
	peer.Run("pkill -CONT -f '[s]erve agent'")

	expect(t, desk.Try("hecate wait 1"), 125)
	expect(t, peer.Try("ps -o comm= "+jobPID), 0, "tail")
}
