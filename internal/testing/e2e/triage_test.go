//go:build linux

package e2e

import (
	"regexp"
	"testing"
)

// The hosts share the machine's cores and its disk with other tests, so each test looks only for its own findings.
func TestTriageOfAFullDiskAndADeadNode(t *testing.T) {
	desk, peers := newLAN(t).threePeers("[notify]\ncommand = 'cat >>notices'")

	// A disk on n1 fills up. The notify command and `hecate triage` both report it.
	peers[0].Root("mkdir /srv/data && mount -t tmpfs -o size=4m,mode=1777 tmpfs /srv/data")
	peers[0].Run("head -c 4m /dev/zero >/srv/data/big")
	desk.Await("cat notices",
		`"event":"finding-opened".*"code":"disk-full","severity":"critical","area":"storage","node":"n1"`)
	expect(t, desk.Try("hecate triage n1"), 2,
		"CRITICAL n1 storage disk-full: /srv/data is 100% full", "hecate exec n1 -- 'du -xh", "Not checked:")

	// In the console, run the suggested command, silence the finding, and fix its cause from a shell.
	console := desk.Terminal(100, 30)
	console.Keys("hecate --view triage", "Enter")
	console.Await(`3 Triage \(\d\)(?s:.*)critical +n1 +storage .* /srv/data is 100% full`)
	console.Keys("/", "/srv/data", "Enter", "!", "Enter")
	console.Await(`4\.0M\s+/srv/data`)
	console.Keys("Escape")
	console.Await(`disk-full on n1`)
	console.Keys("z", "8h", "Enter")
	console.Await(`\[silenced\] /srv/data`)
	expect(t, desk.Try("hecate silence"), 0, "disk-full on n1")
	console.Keys("S")
	console.Await(`op@n1`)
	console.Keys("rm -f /srv/data/big; exit", "Enter")
	console.Await(`No finding matches the filter`)

	// n2 goes down. That is its only finding, and `hecate exec` still reaches the others, drained or not.
	peers[1].PowerOff()
	desk.Await("hecate triage n2", "CRITICAL n2 swarm node-down")
	found := decode[[]struct{ Code, Node string }](t, desk.Try("hecate triage n2 --json").Stdout)
	if len(found) != 1 || found[0].Node != "n2" {
		t.Errorf("a node that is down has %+v", found)
	}
	desk.Run("hecate drain n3")
	expect(t, desk.Try("hecate exec 'n[1-3]' -- id -un"), 1, "== n[1,3] (2)\nop\n== n2: n2 is down")
	peers[1].PowerOn()
	desk.Await("hecate triage n2", "WARNING n2 host unexpected-reboot")

	// The history of findings survives a restart.
	desk.Run("hecate stop")
	history := desk.Try("hecate triage --since 6h").Stdout
	for _, want := range []string{`critical +n1 +disk-full +cleared`, `critical +n2 +node-down +cleared`} {
		if !regexp.MustCompile(want).MatchString(history) {
			t.Errorf("/%s/ is not in\n%s", want, history)
		}
	}
}

func TestTriageNamesASlowNodeAndAFailingNode(t *testing.T) {
	desk, _ := newLAN(t).threePeers("")
	desk.Run(`hecate submit --array 1-400 'case $HECATE_NODE in n1) sleep 4;; n2) sleep 0.1;; n3) exit 7;; esac'`)
	desk.Await("hecate triage n3", `WARNING n3 swarm failing-node(?s:.*)exit 7`)
	// Other load on the machine may be reported as the cause, with the straggler as its evidence. This matches either.
	desk.Await("hecate triage n1", `straggler: tasks of job 1 take [\d.]+ times as long as on other nodes`)
	desk.Run("hecate cancel 1")
}

func TestTriageFindsAndSamplesAJobWithTooManyThreads(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	desk.Run(`hecate submit 'for i in 1 2 3 4 5 6; do nice -n 19 sh -c "while :; do :; done" & done; wait'`)
	desk.Await("hecate triage peer", `peer compute oversubscribed: job 1 runs 6 busy threads on 1 cpu`)

	console := desk.Terminal(100, 30)
	console.Keys("hecate --view jobs", "Enter")
	console.Await(`1 .* running`)
	console.Keys("T")
	console.Await(`job 1 spends \d+% of its time (waiting for a core|computing), on peer(?s:.*)busy threads numbered 6`)

	desk.Run("hecate cancel 1")
	expect(t, desk.Try("hecate triage 1"), 3, "job 1 was cancelled, so it cannot be sampled")
}

// A tmpfs has nothing to sync, so the job writes to an ext4 file system on a loop device.
func TestTriageRecognisesAnFsyncLoop(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	peer.Root("truncate -s 64m disk && mkfs.ext4 -q disk && mkdir mnt && mount -o loop disk mnt && chown op mnt")
	desk.Run(`hecate submit --dir mnt -- perl -MIO::Handle ` +
		`-e 'open F, ">f"; while (1) { sysseek F, 0, 0; syswrite F, "x" x 100; F->sync }'`)
	desk.Await("hecate triage 1", `perl .* 100 B(?s:.*)it was blocked in fsync`)
	desk.Run("hecate cancel 1")
}

func TestRebootingNodeIsDrainedProbedAndResumed(t *testing.T) {
	desk, peers := newLAN(t).threePeers("[triage]\ndrain_after = 2\nprobe_after = '5s'")
	for _, want := range []string{"unexpected-reboot", "watch-list: drained by hecate after 2 faults"} {
		desk.Await("hecate triage n1", "; 1 node checked") // the coordinator has read the current boot
		peers[0].PowerOff()
		peers[0].PowerOn()
		desk.Await("hecate triage n1", want)
	}
	expect(t, desk.Try("hecate nodes"), 0, "by hecate, after 2 faults in a day; the last was unexpected-reboot")

	// The probe fails until the finding is silenced.
	desk.Await("hecate triage n1", "failed: it still has unexpected-reboot")
	desk.Run("hecate silence n1 unexpected-reboot")
	desk.Await("hecate nodes", "n1 +ready")
}

func TestTriageFindsDroppedPacketsAndASilentNameServer(t *testing.T) {
	desk, peer := newLAN(t).pair("")

	// The peer sends frames that exceed the MTU of the desk's end of the link, so they are dropped.
	peerAddr, deskAddr := peer.LinkTo(desk)
	desk.Root("ip link set eth1 mtu 600")
	flood := peer.Start(`until [ -e go ]; do ` +
		`perl -MIO::Socket -e '$s = IO::Socket::INET->new(PeerAddr => "` + deskAddr + `:9", Proto => "udp"); ` +
		`send $s, "x" x 1400, 0 for 1..100'; sleep 0.2; done`)
	desk.Await("hecate triage peer", `network nic-drops: eth1 loses`)
	openGate(peer)
	flood()

	// The desk's name server becomes an address that never answers. The 2 s timeout is well over the check's limit of
	// 1 s. The coordinator is restarted so that it has no older resolv.conf cached.
	desk.Run("hecate stop")
	desk.Root("echo nameserver " + peerAddr + " >/etc/resolv.conf; echo options timeout:2 attempts:1 >>/etc/resolv.conf")
	// A wrong, permanent ARP entry makes queries time out instead of being refused.
	desk.Root("ip neigh replace " + peerAddr + " dev eth1 lladdr 02:00:00:00:00:01 nud permanent")
	setTable(desk, "[node.ghost]\nssh = 'ghost'")
	desk.Await("hecate triage desk", `desk network slow-dns(?s:.*)looking up ghost took`)
}
