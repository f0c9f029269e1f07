//go:build linux

package e2e

import (
	"testing"
)

func TestGitInAJobStaysInItsWorkspaceAndKnowsTheCommit(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	initProject(t, desk)

	// The peer's home is a git repository with an uncommitted edit. No job's git may find it.
	peer.Run("git init -q; echo one >.vimrc; git add .vimrc; " +
		"git -c user.name=x -c user.email=x@example.org commit -qm x; echo edit >.vimrc")
	for _, line := range []string{
		"cd p; hecate run git reset --hard",
		"hecate run git reset --hard",
		"cd p; hecate run env -i git reset --hard",
	} {
		expect(t, desk.Try(line), 128, "fatal:")
	}
	expectOutput(t, peer, "cat .vimrc", "edit")

	// Jobs 4 and 5 are told their commit, and whether the tree had uncommitted changes.
	commit := desk.Run("cd p; git tag -a v1 -m v1; git commit -q --allow-empty -m two; git rev-parse HEAD")
	const variables = "echo $HECATE_GIT_COMMIT $HECATE_GIT_DIRTY"
	expectOutput(t, desk, "cd p; hecate run '"+variables+"'; echo edit >notes; hecate run '"+variables+"'",
		commit+" 0 "+commit+" 1")
	expect(t, desk.Try("hecate show 5; hecate show --json 5"), 0, commit+", with uncommitted changes", `"dirty": true`)

	// With --git a job gets a repository. The commit that the first job makes must not reach the second.
	const questions = "git rev-parse HEAD; git describe --dirty"
	want := foldSpace(desk.Run("cd p; " + questions))
	for range 2 {
		expectOutput(t, desk, "cd p; hecate run --git '"+questions+
			"; git -c user.name=x -c user.email=x@example.org commit -qam job' 2>&1 | grep -v route", want)
	}
	expectOutput(t, desk, "cd p; hecate run ls -A", ".gitignore notes")
	expect(t, desk.Try("hecate run --git true"), 2, "--git needs a copy of a git work tree")
}

func TestHintsAreSafeToFollow(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	initProject(t, desk)
	desk.Run("cd p; mkdir -p .venv/bin out logs; touch .venv/bin/python out/input 'a b.csv' ../outside")
	for line, hint := range map[string]string{
		"cd p; hecate route .venv/bin/python": "the job gets the node's own",
		"cd p; hecate route cat 'a b.csv'":    "--in 'a b.csv' sends it",
		"cd p; hecate route cat ../outside":   "--in ../outside sends it, under the name outside",
		"cd p/out; hecate route true":         "the job starts in an empty one; --in . sends it",
	} {
		expect(t, desk.Try(line), 0, hint)
	}

	// No hint suggests sending the home or a key, and --in . leaves .ssh out.
	expectOutput(t, desk, "hecate route ls . .ssh/id_ed25519 2>&1 | grep -c -e --in", "0")
	expectOutput(t, desk, "hecate run --in . 'ls -d .ssh p'", "p")
	expectOutput(t, desk, "cd p/out; hecate run --in . ls . ../logs", ".: input ../logs:")
}

func TestSubmitSurvivesFilesThatComeAndGo(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	initProject(t, desk)
	churn := desk.Start("cd p; until [ -e ~/go ]; " +
		"do mkdir d; touch $(seq -f t%g 50) $(seq -f d/%g 50); rm -r t* d; done")
	desk.Run("cd p; for i in $(seq 20); " +
		"do hecate submit true && hecate submit --workdir none --in . true || exit; done")
	openGate(desk)
	churn()
}

func TestEverySpellingOfASensitivePathProtectsItsFiles(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	initProject(t, desk)
	desk.Run("mkdir p/secret; touch p/secret/f; ln -s p proj")
	for _, path := range []string{"./secret", "$HOME/proj/secret", "proj/secret"} {
		setTable(desk, "[node.desk]\nslots = 0\n[sensitive]\npaths = ['"+path+"']")
		expect(t, desk.Try("cd proj; hecate check && hecate run true"), 69,
			"is valid", "as secret/f travels with it", "peer: not marked")
	}

	// A path with an unknown variable is an error.
	setTable(desk, "[node.desk]\nslots = 0\n[sensitive]\npaths = ['$PROJECT/secret']")
	expect(t, desk.Try("hecate check"), 2, "routing.toml:6", "would protect nothing")
	expect(t, desk.Try("cd proj; hecate run true"), 2, "would protect nothing")
}

func TestHungMountOfOneJobBlocksNoOtherJob(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	peer.MountHung("data")
	desk.Run("hecate submit --dir data/set true")
	killDaemon(desk, "coordinator")
	expectOutput(t, desk, "hecate run echo fine", "fine")
	expect(t, desk.Try("hecate jobs 1"), 0, "queued", "has not been probed for data/set")
}
