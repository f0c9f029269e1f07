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

// checkout makes ~/p a git work tree with every kind of file, and a submodule.
func checkout(t *testing.T, h *testnet.Host) {
	testutil.NeedProgram(t, "git")
	h.Run(`git init -q lib && (cd lib && echo lib >lib.c && git add . && git -c user.name=x -c user.email=x@example.org commit -qm x)
git init -q p && cd p && mkdir src && echo one >src/main && echo same >src/same && ln -s src/main link
printf '#!/bin/sh\necho tool\n' >tool && chmod 750 tool && echo odd >"$(printf 'a b\n\377*')"
printf '.env\ntarget\ndata.bin\n' >.gitignore && touch .env data.bin
git -c protocol.file.allow=always submodule -q add ../lib && git add src tool`)
}

// lastSent is a line that prints what the coordinator last sent to a node.
const lastSent = "grep 'sent files' ~/.local/state/hecate/*/coordinator.log | tail -n 1"

func TestAJobSeesItsTreeAndTheNextIsWarm(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	checkout(t, desk)
	const survey = `'cd ..; find . \( -name .git -o -name .env -o -name data.bin \) -prune -o ! -type d -printf "%p %m %s %l\n" | LC_ALL=C sort'`
	if there, here := desk.Try("cd p/src; hecate run "+survey), desk.Run("cd p/src; sh -c "+survey); strings.TrimSpace(there.Stdout) != here || !strings.Contains(there.Stderr, ".env is ignored") {
		t.Errorf("got %s\nwant %s", there, here)
	}
	const stamps = "pwd; stat -c %y src/same"
	first := desk.Try("cd p; hecate run '" + stamps + "; mkdir target; echo warm >target/x; echo spoilt >tool; echo new >report; rm link'")
	expect(t, first, 0, "it left report and 1 more on peer", "`hecate get 2`")

	second := desk.Try("cd p; echo two >src/main; hecate run '" + stamps + "; cat target/x link; ./tool; ls report data.bin'")
	expect(t, second, 2, first.Stdout+"warm\ntwo\ntool\n", "data.bin is here, but does not travel with the job; --in data.bin")
	if sent := desk.Run(lastSent); !strings.Contains(sent, "files=2 ") || strings.Contains(second.Stderr, ".env") { // the edit and the list of files
		t.Errorf("%s\n%s", sent, second)
	}
	expect(t, desk.Try("mkdir got; cd got; hecate clean && hecate get 2 && cat report tool"), 0, "new\nspoilt\n")
	expect(t, desk.Try("cd p; head -c 3000000 /dev/zero >src/big; hecate run --max-tree 1M true"), 2, "the biggest are src/ (2.9 MB)")
}

func TestAQueuedJobKeepsItsSnapshotAndOverwritesNoEdit(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	checkout(t, desk)
	desk.Run(`cd p/src; echo old >edited.txt; echo old >stale.txt; hecate drain peer
hecate submit --time 1s --out '*.txt' --out ../target/app 'mkdir ../target; for f in edited.txt stale.txt ../target/app; do cat main >$f; done; sleep 600'
echo later >main; echo mine >edited.txt; hecate resume peer`)
	expect(t, desk.Try("hecate wait 1"), 124, "edited.txt here differs and was kept; the one from peer is edited.hecate-1-peer.txt")
	if got := desk.Run("cd p/src; cat edited.txt edited.hecate-1-peer.txt stale.txt ../target/app; find .. -name '.hecate-*'"); got != "mine\none\none\none" {
		t.Errorf("got %q", got)
	}
}

func TestATransferResumesAfterACutEitherWay(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	sum := desk.Run("head -c 150000000 /dev/urandom >big; cksum <big")
	cutWhile := func(h *testnet.Host, partial string) {
		h.Run("until [ -n \"$(find " + partial + " -size +1M 2>/dev/null)\" ]; do sleep 0.01; done")
		peer.Cut()
		desk.Await("hecate nodes", "peer +down")
		peer.Mend()
	}
	wait := desk.Start("hecate run --in big --out copy 'cksum <big; cp big copy; " + gate + "'")
	cutWhile(peer, ".local/state/hecate/*/cache -name 'part-*'")
	desk.Await("hecate logs 1", sum)
	if sent := desk.Run(lastSent); !regexp.MustCompile(`bytes=(\d{1,8}|1[0-4]\d{7})$`).MatchString(sent) {
		t.Errorf("it began again: %s", sent)
	}
	open(peer)
	cutWhile(desk, ". -maxdepth 1 -name '.hecate-part-*'")
	if expect(t, wait(), 0); desk.Run("cksum <copy") != sum {
		t.Error("the result differs")
	}
}

func TestGetWorksWhileAJobRunsAndCleanSparesIt(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("echo input >in; hecate submit --in in --out 'ckpt*' 'echo 1 >ckpt; echo ready; " + gate + "; cat in >>ckpt'")
	desk.Await("hecate logs 1", "ready")
	expect(t, desk.Try("hecate clean --logs --results && hecate get 1 && cat ckpt"), 0, "ckpt\n1\n")
	open(peer)
	expect(t, desk.Try("hecate wait 1 && cat ckpt*"), 0, "1\ninput\n")
	expect(t, desk.Try("hecate run 'echo x >kept' && hecate clean && hecate get 2 && hecate run 'echo x >gone' && hecate clean --results && hecate get 3"), 1, "job 3 has no files")

	peer.Write("data/tool.sh", "export FROM=setup")
	expect(t, desk.Try("hecate run --dir data --setup '. ./tool.sh' --out new -- sh -c 'echo $FROM >new; pwd' && cat new"), 0, "/home/op/data\nsetup\n")
	expect(t, desk.Try("hecate run --dir /nowhere true"), 69, "peer: has no directory /nowhere")
}

func TestAFileThatTravelsMakesAJobSensitive(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	checkout(t, desk)
	desk.Run("hecate drain peer; cd p; hecate submit true")
	desk.Run("mkdir vault; ln -s vault alias; echo x >vault/key; ln -s vault/key innocent")
	setTable(desk, "[node.desk]\nslots = 0\n[sensitive]\npaths = ['lib.c', '~/alias/**']")
	expect(t, desk.Try("hecate wait 1"), 69, "peer: not marked for sensitive jobs")
	expect(t, desk.Try("cd p; hecate route"), 69)
	expect(t, desk.Try("hecate route --in innocent"), 69)
	expect(t, desk.Try("hecate route"), 0)
}

const callScript = `#!/bin/bash
#SBATCH --job-name=call
#SBATCH --array=1-100
#SBATCH --cpus-per-task=4   # for the caller
#SBATCH --mem=16G
#SBATCH --time=02:00:00
#SBATCH --output=logs/call_%A_%a.log
#SBATCH --mail-type=END
#SBATCH --partition=long
cd "$SLURM_SUBMIT_DIR"
sample=$(sed -n "${SLURM_ARRAY_TASK_ID}p" sample_list.txt)
srun --mpi none caller "$sample" "$SLURM_CPUS_PER_TASK"
`

func TestASlurmScriptRunsUnchangedOnMachinesThatShareADirectory(t *testing.T) {
	l := newLAN(t)
	desk, _, _ := l.host("desk", "bash"), l.bare("lab1", "bash"), l.bare("lab2", "tcsh")
	setTable(desk, "[defaults]\nmem_free_min_pct = 0\n[node.desk]\nslots = 4\n[node.lab1]\nslots = 4\n[node.lab2]\nslots = 4")
	desk.Run("hecate add --yes 'lab[1-2]'")
	desk.Write("work/call.sbatch", strings.ReplaceAll("\ufeff"+callScript, "\n", "\r\n"))
	desk.Write("work/env/bin/caller", "#!/bin/sh\necho $1 $2 $(hostname)\n")
	desk.Run("seq -f 'sample%g' 100 >work/sample_list.txt; cp -r work /srv/")
	expect(t, desk.Try("cd work; hecate route --json call.sbatch"), 0, `"cpus": 4`, `"memory_bytes": 17179869184`, `"time_limit_s": 7200`, `"array_size": 100`)

	const submit = "PATH=/srv/work/env/bin:$PATH hecate submit --parsable --mem 100M " // the machine under the test may be small
	expect(t, desk.Try("cd /srv/work; hecate wait $("+submit+"call.sbatch)"), 0, "ignored, unless it goes to a Slurm cluster: --mail-type, --partition")
	if got := desk.Run("cd /srv/work/logs; ls | wc -l; cut -d' ' -f1,2 call_1_37.log; cut -d' ' -f3 * | sort -u"); got != "100\nsample37 4\ndesk\nlab1\nlab2" {
		t.Errorf("got %q", got)
	}

	// Every home has the same path, on another disk.
	expect(t, desk.Try("cd work; "+submit+"--node lab1 call.sbatch"), 69, "does not share this directory, so try --workdir copy --out")
	desk.Run("cd work; hecate wait $(" + submit + "--workdir copy --env PATH --array 1-6 --exclude desk call.sbatch); grep sample5 logs/call_3_5.log")
}

func TestAnArraySpreadsShowsAndRetriesOnlyWhatFailed(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.pair("[node.peer]\nslots = 2\n[node.other]\nslots = 2")
	other := l.bare("other", "bash")
	desk.Run("hecate add --yes other; echo input >in")
	const task = `cat in; hostname >who; case $HECATE_TASK_ID.$HECATE_ATTEMPT in 7.1) echo broken; exit 3;; 20.1) ` + gate + `;; esac`
	desk.Run("hecate submit --array 1-20 --in in --out who " + text.Quote(task))
	console := desk.Terminal(120, 30)
	console.Keys("hecate --view jobs", "Enter")
	console.Await(`running +2 nodes .*█ 19/20, 1 running, 1 failed, about`)
	console.Keys("Enter", "f")
	console.Await(`unsuccessful(?s:.*)> +1_7 +failed .* exit 3`)
	console.Keys("l")
	console.Await("^broken")

	open(peer)
	open(other)
	expect(t, desk.Try("hecate wait 1"), 3, "who here differs and was kept")
	expect(t, desk.Try("cat who* | sort; grep -c 'sent files' .local/state/hecate/*/coordinator.log"), 0, "other\npeer\n2\n")
	expect(t, desk.Try("hecate retry 1 && hecate wait 1 && hecate show 1"), 0, "20/20", "slowest")
	if attempts := desk.Run(`hecate jobs 1 --json | grep -c '"attempt": 2'`); attempts != "1" {
		t.Errorf("%s tasks ran again", attempts)
	}
}

func TestNoJobCanSpoilAWorkspaceForTheNext(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	checkout(t, desk)
	desk.Run("cd p; chmod 750 src; hecate run --keep cache 'mkdir cache; touch cache/kept'")
	const survey = `find . -name .git -prune -o \( -path './src*' -o -name 'new*' \) -printf "%p %m\n" | LC_ALL=C sort; cat src/main`
	want := desk.Run("cd p; " + survey)
	for _, mischief := range []string{
		"chmod -R 644 src; chmod 555 .",
		"mkdir -p new/a; touch new/a/b; chmod 555 new/a; chmod 000 new",
		"cp -p src/main /tmp/was; sed -i s/one/two/ src/main; touch -r /tmp/was src/main",
	} {
		desk.Try("cd p; hecate run " + text.Quote(mischief))
		got := desk.Try("cd p; date +%N >edit; hecate run --keep cache --out none " + text.Quote("test -e cache/kept && "+survey))
		if expect(t, got, 0, want, "nothing that it wrote on peer matches --out"); strings.TrimSpace(got.Stdout) != want || strings.Contains(got.Stderr, "it left") {
			t.Errorf("after %s:\n%s", mischief, got)
		}
	}
}
