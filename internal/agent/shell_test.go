package agent

import (
	"os"
	osexec "os/exec"
	"path/filepath"
	"testing"

	"hecate/exec"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/testing/testutil"
)

var loginFunctions = environ.Functions{
	Names: []string{"module", "printenv"},
	Source: `shopt -s extglob
module() { printf '[%s]' "$@"; echo; [ "$1" = load ] || return 3; }
printenv() { echo function; }
`,
}

// shellCase is a job, with the output and exit code that it must give. Its script is in job.sh.
type shellCase struct {
	argv, env     []string
	setup, script string
	want          string
	code          int
}

func (c shellCase) check(t *testing.T) {
	t.Helper()
	testutil.NeedProgram(t, "bash")
	dir := t.TempDir()
	write := func(name, content string) (string, error) {
		path := filepath.Join(dir, name)
		return path, os.WriteFile(path, []byte(content), 0o600)
	}
	for name, content := range map[string]string{"job.sh": c.script, "own.sh": "echo own\n"} {
		if _, err := write(name, content); err != nil {
			t.Fatal(err)
		}
	}
	save := func(source string) (string, error) { return write(`a "$b' \`+statedir.Digest(source), source) }
	env := append([]string{"PATH=/usr/bin:/bin", "HOME=" + dir}, c.env...)
	spec := exec.Spec{Argv: c.argv, Env: env, WorkDir: dir}
	if err := (shell{setup: c.setup, functions: loginFunctions, save: save}).wrap(&spec); err != nil {
		t.Fatal(err)
	}
	cmd := osexec.Command(spec.Argv[0], spec.Argv[1:]...)
	cmd.Dir, cmd.Env = dir, spec.Env
	out, err := cmd.CombinedOutput()
	if string(out) != c.want || cmd.ProcessState.ExitCode() != c.code {
		t.Errorf("%q after setup %q: got %q and %v, want %q and exit %d", c.argv, c.setup, out, err, c.want, c.code)
	}
}

func TestABashScriptGetsTheLoginsFunctions(t *testing.T) {
	const script = `module load "$0" "$@" $LINENO
shopt -q extglob && echo extglob is on
bash -c 'type -t module; echo "${BASH_ENV-unset} ${HECATE_BASH_ENV-unset}"'
`
	const loaded = "[load][job.sh][a b][1]\n"
	bash := []string{"bash", "job.sh", "a b"}
	for _, c := range []shellCase{
		{argv: bash, want: loaded + "unset unset\n"},
		{argv: []string{"/usr/bin/env", "bash", "-euo", "pipefail", "job.sh", "a b"}, want: loaded + "unset unset\n"},
		{argv: bash, setup: "true", want: loaded + "unset unset\n"},
		{argv: bash, env: []string{"BASH_ENV=~/own.sh"}, want: "own\n" + loaded + "own\n~/own.sh unset\n"},
		{argv: bash, setup: `export BASH_ENV='$HOME/own.sh'`, want: "own\n" + loaded + "own\n$HOME/own.sh unset\n"},
	} {
		c.script = script
		c.check(t)
	}
	shellCase{argv: bash, script: "compgen -A function; echo none", want: "none\n"}.check(t)
}

func TestBashScript(t *testing.T) {
	for _, c := range []struct {
		argv []string
		want string
	}{
		{[]string{"/bin/bash", "-l", "job.sh", "x"}, "job.sh"},
		{[]string{"bash", "--norc", "-O", "extglob", "job.sh"}, "job.sh"},
		{[]string{"/usr/bin/env", "-S bash -e", "job.sh"}, "job.sh"},
		{[]string{"bash", "-ec", "job.sh"}, ""},
		{[]string{"/bin/sh", "job.sh"}, ""},
		{[]string{"/usr/bin/env", "python3", "job.py"}, ""},
		{[]string{"bash"}, ""},
		{nil, ""},
	} {
		if got := bashScript(c.argv); got != c.want {
			t.Errorf("%q: got %q, want %q", c.argv, got, c.want)
		}
	}
}

func TestSeveralWordsCanCallALoginFunction(t *testing.T) {
	for _, c := range []shellCase{
		{argv: []string{"module", "load", "a b", "$HOME;*"}, want: "[load][a b][$HOME;*]\n"},
		{argv: []string{"module", "other"}, setup: "echo setup", want: "setup\n[other]\n", code: 3},
		{argv: []string{"printenv", "A"}, env: []string{"A=program"}, want: "program\n"},
	} {
		c.check(t)
	}
}

func TestAFailedSetupSaysSo(t *testing.T) {
	const failed = "hecate: --setup failed with exit code 3\n"
	line, words := []string{"sh", "-c", "echo ran; exit 5"}, []string{"/bin/sh", "job.sh"}
	for _, argv := range [][]string{line, words} {
		for _, c := range []shellCase{
			{setup: "module other", want: "[other]\n" + failed, code: 3},
			{setup: "false || exit 3", want: failed, code: 3},
			{setup: "true", want: "ran\n", code: 5},
		} {
			c.argv, c.script = argv, line[2]
			c.check(t)
		}
	}
	shellCase{argv: line, setup: "trap 'echo own trap' EXIT", want: "ran\nown trap\n", code: 5}.check(t)
}
