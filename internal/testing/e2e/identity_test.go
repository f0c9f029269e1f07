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
	expect(t, desk.Try("hecate add --yes 'n[1-2]' && hecate run --node n1 hostname && hecate run --node n2 hostname && ls /srv/state/*/node-id | wc -l"), 0, "n1\nn2\n2\n")
}

func TestAClonedDiskIsNotTakenForTheNodeThatItCameFrom(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.pair("")
	clone := l.bare("clone", "bash")
	peer.Run("cp /etc/machine-id /srv; tar cf /srv/disk .local 2>/dev/null")
	clone.Root("cat /srv/machine-id >/etc/machine-id")
	clone.Run("tar xf /srv/disk")
	desk.Run("hecate submit '" + gate + "; hostname'")
	expect(t, desk.Try("hecate add --yes clone"), 1, "it is the same machine as peer", "if it is a clone")
	open(peer)
	expect(t, desk.Try("hecate wait 1 && hecate logs 1"), 0, "peer")
}

func TestTwoMachinesBehindOneAddress(t *testing.T) {
	l := newLAN(t)
	desk, gateway := l.host("desk", "bash"), l.bare("gateway", "bash")
	l.bare("inner", "bash")
	gateway.Run("ssh -fNg -o StrictHostKeyChecking=no -L 2222:inner:22 localhost >/dev/null 2>&1")
	desk.Run("hecate add --yes gateway && hecate add --yes --name second gateway:2222")
	expect(t, desk.Try("hecate run --node gateway hostname; hecate run --node second hostname"), 0, "gateway\ninner\n")
}

func TestAMachineKeepsItsJobsWhenItsHostnameChanges(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit '" + gate + "; exit 4'")
	desk.Await("hecate jobs 1", "running")
	desk.Run("hecate stop")
	kill(peer, "agent")
	desk.Root("hostname cafe")
	peer.Root("hostname renamed")
	open(peer)
	expect(t, desk.Try("hecate wait 1"), 4)
	if nodes := desk.Run("hecate nodes | cut -d' ' -f1 | xargs"); nodes != "NODE cafe peer" {
		t.Errorf("got %s", nodes)
	}
}

func TestALaptopThatWakesDeclaresNobodyDead(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit 'sleep 12; touch ~/slept; " + gate + "'") // longer than a node may be silent
	desk.Await("hecate jobs 1", "running")
	desk.Run("pkill -STOP -x 'hecate|ssh'")
	peer.Await("ls", "slept")
	desk.Run("pkill -CONT -x 'hecate|ssh'")
	open(peer)
	expect(t, desk.Try("hecate wait 1"), 0)
	if log := desk.Run("cat .local/state/hecate/*/coordinator.log"); strings.Contains(log, "not connected") {
		t.Errorf("it lost a node:\n%s", log)
	}
}

func TestAProcessThatReusesAJobsIDIsLeftAlone(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit 'echo $PPID $$ >~/ids; exec sleep 600'")
	ids := strings.Fields(peer.Await("cat ids", `\d+ \d+`))
	peer.Run("pkill -STOP -f '[s]erve agent'; kill -9 " + strings.Join(ids, " "))
	peer.Await("kill -0 "+ids[1]+" || echo gone", "gone")
	peer.Root("echo $((" + ids[1] + " - 1)) >/proc/sys/kernel/ns_last_pid; setpriv --reuid op tail -f /dev/null >/dev/null 2>&1 &")
	peer.Run("pkill -CONT -f '[s]erve agent'")
	expect(t, desk.Try("hecate wait 1"), 125)
	expect(t, peer.Try("ps -o comm= "+ids[1]), 0, "tail")
}
