//go:build linux

package e2e

import (
	"strings"
	"testing"

	"hecate/internal/testing/testutil"
)

// debianBashrc returns early in a non-interactive shell, as Debian's does. Its conda imitates the real one: a program
// that refuses to activate, and a shell function of the same name that only interactive shells define.
const debianBashrc = `case $- in *i*) ;; *) return;; esac
HISTFILE=~/.bash_history
PATH=~/conda/condabin:$PATH
conda() { if [ "$1" = activate ]; then export CONDA_DEFAULT_ENV=$2; else command conda "$@"; fi; }
cd() { builtin cd "$@" && echo listing; }
module() { export LOADED=$2; }
export -f module
`

func TestJobGetsTheEnvironmentOfAnInteractiveLogin(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	peer.Write(".profile", "umask 077; ulimit -S -n 777; ulimit -S -s 16384; ulimit -c 0; "+
		"renice -n 3 $$ >/dev/null\n. ~/.bashrc\n")
	peer.Write(".bashrc", debianBashrc)
	peer.Write("conda/condabin/conda", "#!/bin/sh\necho 'run conda init first' >&2; exit 1\n")
	peer.Write("uses-module", "#!/bin/bash\nmodule load gcc; echo $LOADED\n")
	peer.Write("no-hash-bang", "echo plain $(ulimit -n)\n")
	peer.Run("chmod +x no-hash-bang")
	desk.Await("hecate run umask", "^0077$") // the agent has noticed the new files

	const printLimits = `'echo $(ulimit -n) $(ulimit -s) $(ulimit -H -c) $(nice) $HECATE_LAUNCH$HECATE_LOGIN'`
	for _, c := range []struct{ args, want string }{
		{printLimits, "777 16384 0 3"},
		{`--executor tmux 'echo $(umask) $(ulimit -n)'`, "0077 777"},
		{`-- /home/op/no-hash-bang`, "plain 777"},
		{`--setup 'conda activate x' -- printenv CONDA_DEFAULT_ENV`, "x"},
		{`'conda activate y && echo $CONDA_DEFAULT_ENV'`, "y"},
		{`'module load cuda; echo $LOADED'`, "cuda"},
		{`'~/uses-module'`, "gcc"},
		{`--setup 'cd /' pwd`, "/"},
		{`-- printenv PYTHONUNBUFFERED`, "1"},
		{`--env PYTHONUNBUFFERED= 'echo "[$PYTHONUNBUFFERED]"'`, "[]"},
	} {
		expectOutput(t, desk, "hecate run "+c.args, c.want)
	}

	peer.Write("missing-interpreter", "#!/no/such/shell\n")
	expect(t, desk.Try("hecate run -- /home/op/missing-interpreter x"), 127, "missing-interpreter: no such file")

	// Reading the environment leaves nothing in the shell's history.
	expectOutput(t, peer, "cat .bash_history 2>/dev/null", "")
}

func TestFailingInteractiveLoginFallsBackToTheProfile(t *testing.T) {
	l := newLAN(t)
	desk := l.host("desk", "bash")
	desk.Write(".profile", "export FROM_PROFILE=yes\ncase $- in *i*) exec false;; esac\n")
	expectOutput(t, desk, "hecate run 'echo $FROM_PROFILE'", "yes")
	desk.Await("hecate nodes", "jobs lack what only an interactive login sets up")
}

func TestCondaWorksInEveryLoginShell(t *testing.T) {
	for shell, rc := range map[string]struct{ file, content string }{
		"fish": {".config/fish/config.fish", "if status is-interactive; set -x CONDA_EXE ~/conda; end\n"},
		"tcsh": {".tcshrc", "if ($?prompt) setenv CONDA_EXE ~/conda\n"},
		"zsh":  {".zshrc", "export CONDA_EXE=~/conda\n"},
	} {
		t.Run(shell, func(t *testing.T) {
			desk := newLAN(t).host("desk", shell)
			desk.Write(rc.file, rc.content)
			desk.Write("conda", "#!/bin/sh\n[ \"$1\" = shell.bash ] && echo 'conda() { export ACTIVE=$2; }'\n")
			expectOutput(t, desk, "hecate run --setup 'conda activate x' -- printenv ACTIVE", "x")
			expectOutput(t, desk, "grep -rl HECATE_SELF .*history .local/share/fish 2>/dev/null", "")
		})
	}
}

func TestActivePythonEnvironmentGetsAHint(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Write("my env/bin/activate", "export ACTIVE=venv\n")
	const venv, conda = "VIRTUAL_ENV=~/'my env' ", "CONDA_DEFAULT_ENV=torch "

	// The flag that the hint suggests works when it is pasted.
	_, advice, _ := strings.Cut(desk.Try(venv+"hecate run true").Stderr, "login environment; ")
	flag, _, _ := strings.Cut(advice, " activates")
	expectOutput(t, desk, venv+"hecate run "+flag+" 'echo $ACTIVE' 2>&1 | grep -v '^hecate route'", "venv")

	expect(t, desk.Try(conda+"hecate submit true"), 0,
		"the conda environment torch is active here", "--setup 'conda activate torch'")

	// There is no hint with --export, or for conda's base environment.
	expectOutput(t, desk,
		conda+"hecate run --export ALL 'echo $CONDA_DEFAULT_ENV' 2>&1 | grep -v '^hecate route'", "torch")
	expectOutput(t, desk, "A=1 C=3 hecate run --export A,B=2 'echo $A $B $C'", "1 2")
	expectOutput(t, desk, "CONDA_DEFAULT_ENV=base hecate run true 2>&1 | grep -v '^hecate route'", "")
}

func TestTmuxIsFoundOutsideThePath(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.host("desk", "bash"), l.bare("peer", "bash")

	// Hide the peer's tmux.
	tmux := testutil.NeedProgram(t, "tmux")
	peer.Run("cp " + tmux + " real-tmux")
	peer.Root("mount --bind /dev/null " + tmux)
	desk.Run("hecate add --yes peer")
	expect(t, desk.Try("hecate route --node peer --executor tmux"), 69,
		"has no tmux executor", "not on the login PATH, nor in /opt/homebrew/bin")

	// Put it where Homebrew would, and restart the agent.
	peer.Run("mkdir -p .linuxbrew/bin && mv real-tmux .linuxbrew/bin/tmux && " +
		"hecate=$(ls .local/state/hecate/bin/*/hecate) && $hecate stop")
	desk.Await("hecate run --node peer --executor tmux 'test -t 1 && echo terminal'", "terminal")
}
