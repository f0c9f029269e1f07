//go:build linux

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// initMixedProject makes ~/p a git work tree with every kind of file, and a submodule.
func initMixedProject(t *testing.T, h *testnet.Host) {
	testutil.NeedProgram(t, "git")
	h.Run(`git init -q lib && (cd lib && echo lib >lib.c && ` +
		`git add . && git -c user.name=x -c user.email=x@example.org commit -qm x)
git init -q p && cd p && mkdir src && echo one >src/main && echo same >src/same && ln -s src/main link
printf '#!/bin/sh\necho tool\n' >tool && chmod 750 tool && echo odd >"$(printf 'a b\n\377*')"
printf '.env\ntarget\ndata.bin\n' >.gitignore && touch .env data.bin
git -c protocol.file.allow=always submodule -q add ../lib && git add src tool`)
}

// lastSent is a shell command that prints the coordinator's log line for its latest transfer to a node.
const lastSent = "grep 'sent files' ~/.local/state/hecate/*/coordinator.log | tail -n 1"

func TestJobGetsACopyOfItsTreeAndTheNextReusesIt(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	initMixedProject(t, desk)

	// The job sees the same files, modes, sizes and links as the desk, except for ignored files.
	const listTree = `'cd ..; find . \( -name .git -o -name .env -o -name data.bin \) -prune -o ` +
		`! -type d -printf "%p %m %s %l\n" | LC_ALL=C sort'`
	there := desk.Try("cd p/src; hecate run " + listTree)
	here := desk.Run("cd p/src; sh -c " + listTree)
	if strings.TrimSpace(there.Stdout) != here || !strings.Contains(there.Stderr, ".env is ignored") {
		t.Errorf("got %s\nwant %s", there, here)
	}

	// Job 2 changes its workspace.
	const stamps = "pwd; stat -c %y src/same"
	first := desk.Try("cd p; hecate run '" + stamps +
		"; mkdir target; echo warm >target/x; echo spoilt >tool; echo new >report; rm link'")
	expect(t, first, 0, "it left report and 1 more on peer", "`hecate get 2`")

	// Job 3 reuses the workspace. The ignored build directory is kept, and job 2's other changes are undone.
	second := desk.Try("cd p; echo two >src/main; hecate run '" + stamps +
		"; cat target/x link; ./tool; ls report data.bin'")
	expect(t, second, 2, first.Stdout+"warm\ntwo\ntool\n",
		"data.bin is here, but does not travel with the job; --in data.bin")
	// Only the edited file and the list of files were sent, and the hint about .env is not repeated.
	if sent := desk.Run(lastSent); !strings.Contains(sent, "files=2 ") || strings.Contains(second.Stderr, ".env") {
		t.Errorf("%s\n%s", sent, second)
	}

	expect(t, desk.Try("mkdir got; cd got; hecate clean && hecate get 2 && cat report tool"), 0, "new\nspoilt\n")
	expect(t, desk.Try("cd p; head -c 3000000 /dev/zero >src/big; hecate run --max-tree 1M true"), 2,
		"the biggest are src/ (2.9 MB)")
}

func TestQueuedJobKeepsItsSnapshotAndOverwritesNoEdit(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	initMixedProject(t, desk)

	// Two files are edited while the job is queued: its input, and one that it will write. The job then times out.
	desk.Run(`cd p/src; echo old >edited.txt; echo old >stale.txt; hecate drain peer
hecate submit --time 1s --out '*.txt' --out ../target/app ` +
		`'mkdir ../target; for f in edited.txt stale.txt ../target/app; do cat main >$f; done; sleep 600'
echo later >main; echo mine >edited.txt; hecate resume peer`)
	expect(t, desk.Try("hecate wait 1"), 124,
		"edited.txt here differs and was kept; the one from peer is edited.hecate-1-peer.txt")
	got := desk.Run("cd p/src; cat edited.txt edited.hecate-1-peer.txt stale.txt ../target/app; " +
		"find .. -name '.hecate-*'")
	if got != "mine\none\none\none" {
		t.Errorf("got %q", got)
	}
}

func TestTransfersResumeAfterALinkFailure(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	sum := desk.Run("head -c 150000000 /dev/urandom >big; cksum <big")

	// unplugDuringTransfer waits until find(1) sees a partial file on the receiver, and interrupts the link.
	unplugDuringTransfer := func(receiver *testnet.Host, findArgs string) {
		receiver.Run("until [ -n \"$(find " + findArgs + " -size +1M 2>/dev/null)\" ]; do sleep 0.01; done")
		peer.Unplug()
		desk.Await("hecate nodes", "peer +down")
		peer.PlugIn()
	}

	// The input resumes: fewer than its 150 MB are sent after the link returns.
	wait := desk.Start("hecate run --in big --out copy 'cksum <big; cp big copy; " + gate + "'")
	unplugDuringTransfer(peer, ".local/state/hecate/*/cache -name 'part-*'")
	desk.Await("hecate logs 1", sum)
	if sent := desk.Run(lastSent); !regexp.MustCompile(`bytes=(\d{1,8}|1[0-4]\d{7})$`).MatchString(sent) {
		t.Errorf("it began again: %s", sent)
	}

	// The result arrives whole too.
	openGate(peer)
	unplugDuringTransfer(desk, ". -maxdepth 1 -name '.hecate-part-*'")
	expect(t, wait(), 0)
	if desk.Run("cksum <copy") != sum {
		t.Error("the result differs")
	}
}

func TestGetWorksOnARunningJobAndCleanKeepsItsFiles(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("echo input >in; " +
		"hecate submit --in in --out 'ckpt*' 'echo 1 >ckpt; echo ready; " + gate + "; cat in >>ckpt'")
	desk.Await("hecate logs 1", "ready")
	expect(t, desk.Try("hecate clean --logs --results && hecate get 1 && cat ckpt"), 0, "ckpt\n1\n")
	openGate(peer)
	expect(t, desk.Try("hecate wait 1 && cat ckpt*"), 0, "1\ninput\n")

	// Unfetched files survive a plain clean, but not one with --results.
	expect(t, desk.Try("hecate run 'echo x >kept' && hecate clean && hecate get 2 && "+
		"hecate run 'echo x >gone' && hecate clean --results && hecate get 3"), 1, "job 3 has no files")

	// Results also come back from a job that runs in an existing directory on the node.
	peer.Write("data/tool.sh", "export FROM=setup")
	expect(t, desk.Try("hecate run --dir data --setup '. ./tool.sh' --out new -- "+
		"sh -c 'echo $FROM >new; pwd' && cat new"), 0, "/home/op/data\nsetup\n")
	expect(t, desk.Try("hecate run --dir /nowhere true"), 69, "peer: has no directory /nowhere")
}

func TestSendingASensitiveFileMakesAJobSensitive(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	initMixedProject(t, desk)
	desk.Run("hecate drain peer; cd p; hecate submit true")
	desk.Run("mkdir vault; ln -s vault alias; echo x >vault/key; ln -s vault/key innocent")

	// The new rule applies to the job that is already queued, and follows symlinks in both the rule and the input.
	setTable(desk, "[node.desk]\nslots = 0\n[sensitive]\npaths = ['lib.c', '~/alias/**']")
	expect(t, desk.Try("hecate wait 1"), 69, "peer is not marked for sensitive jobs")
	expect(t, desk.Try("cd p; hecate route"), 69)
	expect(t, desk.Try("hecate route --in innocent"), 69)
	expect(t, desk.Try("hecate route"), 0)
}

func TestJobCannotDamageTheWorkspaceForTheNext(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	initMixedProject(t, desk)
	desk.Run("cd p; chmod 750 src; hecate run --keep cache 'mkdir cache; touch cache/kept'")
	const listTree = `find . -name .git -prune -o \( -path './src*' -o -name 'new*' \) -printf "%p %m\n" | ` +
		`LC_ALL=C sort; cat src/main`
	want := desk.Run("cd p; " + listTree)

	// After each kind of damage, the next job must see the same tree as the desk, and the kept directory.
	for _, damage := range []string{
		"chmod -R 644 src; chmod 555 .",
		"mkdir -p new/a; touch new/a/b; chmod 555 new/a; chmod 000 new",
		"cp -p src/main /tmp/was; sed -i s/one/two/ src/main; touch -r /tmp/was src/main", // same size and time
	} {
		desk.Try("cd p; hecate run " + text.Quote(damage))
		got := desk.Try("cd p; date +%N >edit; hecate run --keep cache --out none " +
			text.Quote("test -e cache/kept && "+listTree))
		expect(t, got, 0, want, "nothing that it wrote on peer matches --out")
		if strings.TrimSpace(got.Stdout) != want || strings.Contains(got.Stderr, "it left") {
			t.Errorf("after %s:\n%s", damage, got)
		}
	}
}
