package client

import (
	"strings"
	"testing"

	"hecate/internal/protocol/wire"
)

// expectNotice checks that p has one notice, which contains want. If want is empty, it checks that p has none.
func expectNotice(t *testing.T, p *Prepared, want string) {
	t.Helper()
	if want == "" && len(p.Notices) == 0 || want != "" && len(p.Notices) == 1 && strings.Contains(p.Notices[0], want) {
		return
	}
	t.Errorf("%v %q: got notices %q, want %q", p.Flags, p.Argv, p.Notices, want)
}

func TestHintsAtFilesThatAreNotSent(t *testing.T) {
	c := newClient(t, &wire.Server{})
	writeFiles(t, "data", "", "../outside", "", "../.ssh/key", "")
	const unsent = "data is here, but does not travel with the job; --in data sends it"
	for _, test := range []struct{ flags, command, want string }{
		{"", "wc <data", unsent},
		{"", "train --input=data", unsent},
		{"", "wc ../outside", "--in ../outside sends it, under the name outside"},
		{"keep=../x", "true", "--keep ../x keeps nothing"},
		{"in=data", "wc data", ""},
		{"out=data", "touch data", ""},
		{"dir=/srv", "wc data", ""},
		{"", "echo > data", ""},
		{"", "data --version", ""},
		{"", "wc missing", ""},
		{"", "ls ..", ""},
		{"", "wc ../.ssh/key", ""},
	} {
		expectNotice(t, prepare(t, c, test.flags, test.command), test.want)
	}
}

func TestHintsAtAnIgnoredStartDirectory(t *testing.T) {
	c := newClient(t, &wire.Server{})
	gitInit(t)
	writeFiles(t, ".gitignore", "out/\n", "out/file", "")
	t.Chdir("out")
	expectNotice(t, prepare(t, c, "", "true"), "the job starts in an empty one; --in . sends it")
}

func TestHintsAtAnIgnoredEnvFileOnce(t *testing.T) {
	c := newClient(t, &wire.Server{})
	gitInit(t)
	writeFiles(t, ".gitignore", ".env\n", ".env", "")
	for _, want := range []string{".env is ignored by git", ""} {
		p := prepare(t, c, "", "true")
		release, err := p.Capture(t.Context())
		check(t, err)
		release()
		expectNotice(t, p, want)
	}
}

func TestHintsAtTheActivePythonEnvironment(t *testing.T) {
	for _, test := range []struct{ env, flags, command, want string }{
		{"VIRTUAL_ENV=/v", "", "pytest", "--setup '. /v/bin/activate'"},
		{"VIRTUAL_ENV=/v", "", "uv run pytest", ""},
		{"VIRTUAL_ENV=/v", "env=PATH", "pytest", ""},
		{"VIRTUAL_ENV=/v", "setup=true", "pytest", ""},
		{"CONDA_DEFAULT_ENV=torch", "", "make", "--setup 'conda activate torch'"},
		{"CONDA_DEFAULT_ENV=torch MAMBA_EXE=/opt/micromamba", "", "make", "--setup 'micromamba activate torch'"},
		{"CONDA_DEFAULT_ENV=base", "", "make", ""},
		{"CONDA_DEFAULT_ENV=base", "", "python x.py", "--setup 'conda activate base'"},
	} {
		t.Run(test.command, func(t *testing.T) {
			c := newClient(t, &wire.Server{})
			for entry := range strings.FieldsSeq(test.env) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			expectNotice(t, prepare(t, c, test.flags, test.command), test.want)
		})
	}
}
