//go:build linux

package e2e

import (
	"testing"

	"hecate/internal/testing/testutil"
)

func TestAShellSurvivesItsLink(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.host("desk", "bash"), l.bare("peer", "bash")
	peer.Write("smi", fakeSMI)
	peer.Write("apps", "")
	peer.Install(peer.Path("smi"), "nvidia-smi")
	setTable(desk, "[triage]\nstall_after = '3s'\n[node.desk]\nslots = 0\n[job.work]\ngpus = 1\nport = 'auto'\n")
	desk.Run("hecate add --yes peer")
	initProject(t, desk)
	expect(t, desk.Try("hecate shell </dev/null"), 2, "needs a terminal")

	term := desk.Terminal(120, 30)
	term.Keys("cd p; hecate shell -t work --out made", "Enter")
	term.Await(`hecate job 1 http://127.0.0.1:\d+/`)
	term.Keys(`kept=yes; shopt -q login_shell && echo "$(cat notes) on card $CUDA_VISIBLE_DEVICES of $(hostname)"`, "Enter")
	term.Await("committed on card 0 of peer")
	desk.Await("hecate triage", "job 1 holds a card that has been idle")

	killDaemon(desk, "coordinator")
	term.Resize(100, 25)
	testutil.Await(t, "the shell to be attached again", func() (string, bool) {
		term.Keys("echo $kept >~/seen", "Enter")
		seen := peer.Try("cat seen").Stdout
		return seen, seen == "yes\n"
	})
	term.HangUp()

	term = desk.Terminal(120, 30)
	term.Keys("hecate attach 1", "Enter")
	term.Await("hecate job 1 http")
	term.Keys("echo $kept >made; exit", "Enter")
	expectOutput(t, desk, "hecate wait 1; cat p/made", "yes")

	// An interactive shell ignores SIGTERM, but a cancel does not have to wait for SIGKILL.
	term.Keys("clear; hecate shell --grace 1h; echo left with $?", "Enter")
	term.Await(`hecate job 2`)
	desk.Run("hecate cancel 2")
	term.Await("left with 130")
}

func TestAShellInsideAJob(t *testing.T) {
	laptop, _, gpu := newLAN(t).served("")
	initProject(t, laptop)
	laptop.Run("cd p; hecate submit --mem 200M --env A=1 --setup 'export B=2' 'echo up; " +
		gate + "'; hecate submit --hold true")
	laptop.Await("hecate logs 1", "up")
	dir := decode[struct{ Directory string }](t, laptop.Run("hecate show --json 1")).Directory
	expectOutput(t, gpu, "cat "+dir+"/notes", "committed")
	result := laptop.Try(`seq 3 | hecate shell 1 -- 'echo $PWD $A $B $HECATE_JOB_ID; tac; echo oops >&2; exit 7'`)
	if result.Code != 7 || foldSpace(result.Stdout) != dir+" 1 2 1 3 2 1" || result.Stderr != "oops\n" {
		t.Errorf("got %s", result)
	}
	expectOutput(t, laptop, "hecate shell 1 -- head -c 30M /dev/zero | wc -c", "31457280")
	expect(t, laptop.Try("hecate shell 1 -- absent x"), 127, "absent")
	expect(t, laptop.Try("hecate shell 2"), 1, "job 2 has not started")
	expect(t, laptop.Try("hecate shell --gpus 1 1"), 2, "takes only --port")

	term := laptop.Terminal(100, 30)
	term.Keys("hecate shell 1; echo left with $?", "Enter")
	term.Await(`op@gpu`)
	killDaemon(gpu, "agent")
	term.Resize(90, 20)
	term.Keys("stty size; sleep 777", "Enter")
	term.Await("20 90")
	openGate(gpu)
	term.Await("left with 129")
	expectOutput(t, laptop, "hecate wait 1; echo $?", "0")
	expectOutput(t, gpu, "pgrep -f '[s]leep 777'", "")
}

func TestIdleJobsAreEnded(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 4\n")
	desk.Run("hecate submit --idle 8s --port auto '" + webServer + "'")
	traffic := desk.Start("hecate forward 1 9000:auto & until [ -e stop ]; do " + fetch + " 9000; sleep 0.5; done; wait")
	desk.Run("hecate submit --idle 8s 'until [ -e ~/go ]; do timeout 0.3 yes >/dev/null; sleep 0.7; done'")
	// This one starts last and has a longer limit, so the others have outlived theirs when it ends.
	expect(t, desk.Try("hecate run --idle 12s --retries 2 sleep 600"), 124,
		"it will be ended in 3s unless it is used", "stopped after being idle for 12s")
	expectOutput(t, desk, "hecate jobs | grep -c running", "2")
	openGate(peer)
	desk.Write("stop", "")
	expect(t, traffic(), 0, "job 1 timed out")
	if job := decode[jobJSON](t, desk.Run("hecate wait 2; hecate show --json 3")); job.Attempt != 1 {
		t.Errorf("an idle job was retried: %+v", job)
	}
}
