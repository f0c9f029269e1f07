//go:build linux

package e2e

import "testing"

func TestARetryStartsWithItsOwnCheckpointOnAnyNode(t *testing.T) {
	desk, _, _ := newLAN(t).twoPeers("")
	initProject(t, desk)
	const count = `'n=$(cat ckpt/n 2>/dev/null || echo $HECATE_TASK_ID); echo $n$HECATE_NODE >ckpt/n; ` +
		`echo $n >result$HECATE_TASK_ID; [ $HECATE_ATTEMPT = 2 ]'`
	desk.Run("cd p; mkdir ckpt; echo stale >ckpt/n")
	expect(t, desk.Try("cd p; hecate run --prefer a --checkpoint ckpt --retries 1 --out result "+count), 0,
		"starts with an empty ckpt")
	desk.Run("cd p; hecate run --node b --array 1-3 --checkpoint ckpt --retries 1 --out 'result*' " + count)
	expectOutput(t, desk, "cd p; cat result result1 result2 result3", "a 1b 2b 3b")
	expect(t, desk.Try("hecate show 1; hecate show 2"), 0, "from attempt 2 on b", "ckpt of 3 tasks")
	expectOutput(t, desk, "cd p; hecate run --checkpoint ckpt --in ckpt cat ckpt/n", "stale")
	expect(t, desk.Try("hecate run --checkpoint ../x true"), 2, "not a directory below")
}

func TestARestartKeepsTheLastWholeSave(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.host("desk", "bash"), l.bare("peer", "bash")
	peer.AddDisk()
	setTable(desk, "[node.desk]\nslots = 0\n[defaults]\nmem_free_min_pct = 0")
	desk.Run("hecate add --yes peer")
	// The queue is told only of the first save. The second is safe on the node alone, and the third is cut off.
	desk.Run(`hecate submit --checkpoint ckpt --retries 1 'cat ckpt/* && exit; echo 1 >ckpt/a; echo 1 >ckpt/b; ` + gate +
		`; echo 22 >ckpt/a; echo 22 >ckpt/b; until grep -qrx 22 ~/.local/state/hecate/*/captures && ` +
		`! grep -qrx 333 ckpt; do sleep 0.05; done; sleep 0.5; ` +
		`echo 333 >ckpt/a; exec 3>ckpt/b; echo 3 >&3; sync; echo cut; sleep 100'`)
	desk.Await("hecate show 1", "checkpoint +ckpt, 4 B in 2 files")
	openGate(peer)
	desk.Await("hecate logs 1", "cut")
	peer.PowerOff()
	peer.PowerOn()
	expectOutput(t, desk, "hecate wait 1; hecate logs 1", "22 22")
}

func TestASaveThatATimeLimitCutsOffIsNotTaken(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run(`hecate submit --checkpoint ckpt --checkpoint-every 1s --retries 1 --time 1h ` +
		`'cat ckpt/model && exit; echo whole >ckpt/model; ` + gate + `; exec 3>ckpt/model; ` +
		`echo half-written >&3; echo cut; sleep 100'`)
	desk.Await("hecate show 1", "in 1 file")
	openGate(desk)
	desk.Await("hecate logs 1", "cut")
	desk.Run("hecate cancel 1; hecate wait 1; hecate retry 1")
	expectOutput(t, desk, "hecate wait 1; hecate logs 1", "whole")
}

func TestFailoverMovesAJobAndSilencesItsOldAttempt(t *testing.T) {
	desk, a, b := newLAN(t).twoPeers("")
	desk.Run(`mkdir p && cd p && hecate submit --prefer a --failover 2s ` +
		`--checkpoint ckpt --checkpoint-every 1s --out result ` +
		`'cat ckpt/by >result; echo $HECATE_NODE >ckpt/by; echo $HECATE_NODE >>result; ` + gate + `'`)
	desk.Await("hecate show 1", "in 1 file")
	desk.Run("hecate drain b")
	a.Unplug()
	expectOutput(t, desk, "mkdir got; cd got; hecate get 1 >/dev/null && cat ckpt/by", "a")
	desk.Run("hecate resume b")
	desk.Await("hecate jobs", "running +b .*a was silent")
	openGate(b)
	expectOutput(t, desk, "cd p; hecate wait 1 && cat result", "a b")

	a.PlugIn()
	a.Await("pgrep -cf '[c]kpt/by'", "^0")
	desk.Await("hecate show 1", "attempt 1 wrote")
	expectOutput(t, desk, "cd p; ls; cat result", "result a b")
}

func TestAnUnpluggedCoordinatorFailsNothingOver(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.host("desk", "bash"), l.bare("peer", "bash")
	desk.Run("hecate add --yes peer && hecate submit --prefer peer --failover 3s 'echo $HECATE_NODE; " + gate + "'")
	desk.Await("hecate logs 1", "peer")
	desk.Unplug()
	desk.Await("hecate jobs", "does not fail over while desk reaches no other node")
	openGate(peer)
	desk.PlugIn()
	expectOutput(t, desk, "hecate wait 1; hecate logs 1", "peer")
}

func TestACheckpointInASharedDirectoryIsCreated(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	expectOutput(t, desk, "hecate run --workdir shared --checkpoint ckpt 'echo 1 >ckpt/n' && cat ckpt/n", "1")
}
