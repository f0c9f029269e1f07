//go:build linux

package e2e

import (
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
)

func TestPowerCutLosesARunningJobAndSaysSo(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate run 'seq 1 100000' >/dev/null; hecate submit 'echo once >>~/starts; sleep 600'")
	peer.Await("cat starts", "once")
	peer.PowerOff()
	desk.Await("hecate nodes", "peer +down")

	// With the node off, the coordinator has the tail of the finished job's log, and nothing of the running job's.
	whole := desk.Run("seq 1 100000") + "\n"
	tail := desk.Try("hecate logs 1")
	if tail.Stdout != whole[len(whole)-64<<10:] || !strings.Contains(tail.Stderr, "only the last 64 KB") {
		t.Errorf("a finished job's tail, with its node off: %d bytes, %s", len(tail.Stdout), tail.Stderr)
	}
	expect(t, desk.Try("hecate logs 2"), 1, "peer is not connected")

	peer.PowerOn()
	expect(t, desk.Try("hecate wait 2"), 125, "the node restarted")
	if starts, log := peer.Run("cat starts"), desk.Run("hecate logs 1"); starts != "once" || log+"\n" != whole {
		t.Errorf("it started %q, and the first job's log has %d bytes", starts, len(log))
	}
}

// Task 100 freezes the agent, which then holds unreported results and tasks that were sent ahead.
func TestPowerCutAmidShortTasksStartsNoneTwice(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.host("desk", "sh"), l.bare("peer", "sh")
	peer.AddDisk()
	setTable(desk, "[triage]\nauto_drain = false\n[node.desk]\nslots = 0\n[node.peer]\nslots = 1\n")
	desk.Run("hecate add --yes peer")
	peer.Root("sync -f .local; sync -f .")
	desk.Run(`hecate submit --array 1-300 'echo $HECATE_TASK_ID >>/srv/starts; ` +
		`[ $HECATE_TASK_ID != 100 ] || { kill -STOP $(pgrep -f "[s]erve agent"); touch /srv/frozen; sleep 600; }'`)
	desk.Await("ls /srv", "frozen")
	peer.PowerOff()
	peer.PowerOn()

	expect(t, desk.Try("hecate wait 1"), 125)
	starts := map[string]int{}
	for task := range strings.FieldsSeq(desk.Run("cat /srv/starts")) {
		starts["1_"+task]++
	}
	for _, task := range decode[[]jobJSON](t, desk.Run("hecate jobs --json 1")) {
		if starts[task.ID] > 1 || task.State != "lost" && starts[task.ID] != 1 || task.ID == "1_100" && task.State != "lost" {
			t.Errorf("%s is %s after %d starts", task.ID, task.State, starts[task.ID])
		}
	}
}

func TestJobCancelledOnAnUnreachableNodeIsKilledOnItsReturn(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit 'setsid sleep 601 & sleep 602'")
	peer.Await("pgrep -c -x sleep", "^2")

	peer.Unplug()
	expect(t, desk.Try("hecate cancel 1"), 0, "it is killed when peer returns")
	expect(t, desk.Try("hecate wait 1"), 130)

	peer.PlugIn()
	peer.Await("pgrep -c -x sleep", "^0")
	desk.Await("hecate nodes", `peer +ready .* 0/\d`)
}

func TestRemovingAnUnreachableNodeLosesItsJobsWithoutRetrying(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit --retries 3 sleep 600")
	desk.Await("hecate jobs", "running")
	expect(t, desk.Try("hecate remove peer"), 1, "--force")

	peer.Unplug()
	desk.Await("hecate nodes", "peer +down")
	desk.Run("hecate remove peer")
	if j := decode[jobJSON](t, desk.Run("hecate show --json 1")); j.State != "lost" || j.Attempt != 1 {
		t.Errorf("got %+v", j)
	}

	// When the node is added again, the job that was given up is killed.
	peer.PlugIn()
	desk.Run("hecate add --yes peer")
	peer.Await("pgrep -c -x sleep", "^0")
}

func TestJobsSurviveAnAgentCrashAndAnUpgrade(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit 'echo start; " + gate + "; exit 3'; " +
		"hecate submit --executor tmux 'echo start; " + gate + "; exit 4'")
	desk.Await("hecate logs 1; hecate logs 2", `start\s+start`)
	killDaemon(peer, "agent")

	// Upgrading the desk upgrades the peer's agent. An older program on the peer does not downgrade it.
	desk.Install(hecateOfVersion(t, "9.9999.0"), "hecate")
	desk.Await("hecate nodes --json", `(?s)"version": "9.9999.0".*"version": "9.9999.0"`)
	peer.Install(hecateOfVersion(t, "0.1000.0"), "hecate")
	expect(t, peer.Try("hecate agent --detach"), 0, "version 9.9999.0")
	expect(t, peer.Try("hecate agent"), 1, "never downgraded")

	openGate(peer)
	expect(t, desk.Try("hecate wait 1"), 3)
	expect(t, desk.Try("hecate wait 2"), 4)
	if log := desk.Run("hecate logs 1"); log != "start" {
		t.Errorf("the log is %q", log)
	}
}

func TestCtrlCCancelsButAHangUpDoesNot(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	term := desk.Terminal(100, 20)
	term.Keys("hecate run 'echo begun; sleep 600'; echo status $?", "Enter")
	term.Await("^begun")
	term.Keys("C-c")
	term.Await("job 1 was cancelled")

	// The job's output begins with an escape sequence that sets the terminal's title.
	term.Keys("hecate run 'printf \"\\033]0;title\\007again\\n\"; "+gate+"'", "Enter")
	term.Await("^again")
	term.HangUp()
	desk.Await("pgrep -c -f '[h]ecate run'", "^0")
	openGate(peer)
	expect(t, desk.Try("hecate wait 2"), 0)
}

func TestASignalEndsRunAndLogsThoughNobodyReadsTheirOutput(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	for _, command := range []string{"run 'seq 1000000; touch /srv/printed; sleep 600'", "logs 1"} {
		// The shell holds the pipe open, and reads only its first line.
		expect(t, desk.Try("rm -f pipe; mkfifo pipe; hecate "+command+" >pipe & exec 3<pipe; read line <&3; "+
			"until [ -e /srv/printed ]; do sleep 0.1; done; kill $!; wait $!"), 130)
	}
	expect(t, desk.Try("hecate jobs 1; hecate logs 1 | tail -1"), 0, "cancelled", "1000000\n")
}

func TestFullDiskRefusesNewJobsAndLosesNone(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Root("mkdir state && mount -t tmpfs -o size=120m,uid=$(id -u op) tmpfs state")
	const hecate = "HECATE_HOME=~/state hecate "
	desk.Run(hecate + "submit '" + gate + "; exit 5'")
	desk.Await(hecate+"jobs", "running")

	// The large variable makes the job too big for any space that the database has already allocated.
	desk.Try("cat /dev/zero >state/filler")
	expect(t, desk.Try(hecate+"submit --env BIG=$(seq -s, 20000) touch ~/ran"), 1, "cannot save")
	openGate(desk)
	expect(t, desk.Try(hecate+"wait 1"), 5)

	// With space again, the first job's result is saved, and the refused job never runs.
	desk.Run("rm state/filler")
	desk.Await(hecate+"run echo fine", "fine")
	killDaemon(desk, "coordinator")
	if jobs := desk.Run(hecate + "jobs; ls"); !strings.Contains(jobs, "exit 5") || strings.Contains(jobs, "ran") {
		t.Errorf("after the disk was freed:\n%s", jobs)
	}
}

func TestTwoCoordinatorsNeverOverbookANode(t *testing.T) {
	l := newLAN(t)
	const table = "[node.peer]\nslots = 2\n"
	desk, peer := l.pair(table)
	other := l.host("other", "bash")
	setTable(other, "[node.other]\nslots = 0\n"+table)
	other.Run("hecate add --yes peer")

	// A job takes one of two tokens, and fails if both are taken.
	peer.Write("job", "#!/bin/sh\n"+
		"for t in a b; do mkdir ~/$t 2>/dev/null && { sleep 0.1; exec rmdir ~/$t; }; done; exit 1\n")
	const burst = "hecate wait $(for i in $(seq 12); do hecate submit /home/op/job 2>/dev/null; done)"
	first, second := desk.Start(burst), other.Start(burst)
	expect(t, first(), 0)
	expect(t, second(), 0)

	// Each coordinator sees the slots that the other uses.
	desk.Run("hecate submit --cpus 2 '" + gate + "'")
	other.Await("hecate route", "queue: default: peer has 0 of 2 slots free")
}

func TestStateIsPrivateToItsOwner(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit --executor tmux --env TOKEN=s3cr3t 'echo ok; " + gate + "'")
	desk.Await("hecate logs 1", "ok")
	for _, h := range []*testnet.Host{desk, peer} {
		exposed := h.Run("find .local/state/hecate -maxdepth 3 -perm /077 ! -type l ! -name tmux")
		if exposed != "" {
			t.Errorf("others can reach these on %s:\n%s", h.Name, exposed)
		}
		leaks := h.Try("ps -eo args | grep 's3cr[3]t'; grep 's3cr[3]t' .local/state/hecate/*/*.log")
		if leaks.Stdout != "" {
			t.Errorf("a variable shows on %s:\n%s", h.Name, leaks.Stdout)
		}
	}
}
