package client

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"hecate/internal/job/array"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm/sbatch"
	"hecate/internal/testing/testutil"
	"hecate/route"
)

// draft returns a draft with flags that are written as in "cpus=2 in=data".
func draft(flags string, argv ...string) Draft {
	d := Draft{Argv: argv, MayBeScript: true}
	for flag := range strings.FieldsSeq(flags) {
		key, value, _ := strings.Cut(flag, "=")
		d.Flags = append(d.Flags, route.Setting{Key: route.Key(key), Value: value})
	}
	return d
}

func prepare(t *testing.T, c *Client, flags string, argv ...string) *Prepared {
	t.Helper()
	p, err := c.Prepare(t.Context(), draft(flags, argv...))
	check(t, err)
	return p
}

// writeFiles takes pairs of a path and its content.
func writeFiles(t *testing.T, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		check(t, os.MkdirAll(filepath.Dir(pair[0]), 0o700))
		check(t, os.WriteFile(pair[0], []byte(pair[1]), 0o700))
	}
}

// gitInit makes the current directory a git work tree that has no commit.
func gitInit(t *testing.T) {
	t.Helper()
	check(t, exec.Command(testutil.NeedProgram(t, "git"), "init", "-q").Run())
}

func TestACommandOutsideGitGetsAnEmptyScratchDirectory(t *testing.T) {
	c := newClient(t, &wire.Server{})
	writeFiles(t, "data", "12345")
	p := prepare(t, c, "cpus=2", "echo", "hi")
	if p.Files.Mode != route.Scratch || p.Files.Size != 0 || p.Script != nil || p.options.CPUs != 2 {
		t.Errorf("got files %+v, script %v, %d cpus", p.Files, p.Script, p.options.CPUs)
	}
	if want := filepath.Join(os.Getenv("HOME"), "project"); p.RealDir != want {
		t.Errorf("got directory %q, want %q", p.RealDir, want)
	}
}

func TestAGitWorkTreeIsCopiedFromItsRoot(t *testing.T) {
	c := newClient(t, &wire.Server{})
	gitInit(t)
	writeFiles(t, ".gitignore", "*.bin\n", "top", "", "sub/code", "", "sub/big.bin", "", "sub/asked.bin", "")
	t.Chdir("sub")
	p := prepare(t, c, "in=asked.bin", "true")
	if p.Files.Mode != route.Copy || filepath.Base(p.Files.Root) != "project" || p.Files.Start != "sub" {
		t.Errorf("got %+v", p.Files)
	}
	for path, want := range map[string]bool{"top": true, "sub/code": true, "sub/asked.bin": true, "sub/big.bin": false} {
		if got := p.plan.Holds(path); got != want {
			t.Errorf("%s is sent: %t, want %t", path, got, want)
		}
	}
}

func TestPrivateDirectoriesAreSentOnlyByName(t *testing.T) {
	c := newClient(t, &wire.Server{})
	t.Chdir(os.Getenv("HOME"))
	writeFiles(t, ".ssh/key", "", "notes", "")
	p := prepare(t, c, "in=.", "true")
	for path, want := range map[string]bool{"notes": true, ".ssh/key": false, "state": false} {
		if got := p.plan.Holds(path); got != want {
			t.Errorf("--in . sends %s: %t, want %t", path, got, want)
		}
	}
	if !prepare(t, c, "in=.ssh/key", "true").plan.Holds(".ssh/key") {
		t.Error("--in .ssh/key does not send it")
	}
}

func TestASensitiveFileMakesTheJobSensitive(t *testing.T) {
	c := newClient(t, &wire.Server{})
	writeFiles(t, "data/secret/payroll", "", "public", "")
	if p := prepare(t, c, "in=public", "true"); p.Files.Sensitive {
		t.Error("a public file made the job sensitive")
	}
	p := prepare(t, c, "in=data", "true")
	want := []string{"the job is sensitive, as data/secret/payroll travels with it"}
	if !p.Files.Sensitive || !slices.Equal(p.Notices, want) {
		t.Errorf("got sensitive=%t, notices %q", p.Files.Sensitive, p.Notices)
	}
}

func TestFlagsReplaceDirectivesButVariablesAddUp(t *testing.T) {
	c := newClient(t, &wire.Server{})
	writeFiles(t, "job.sh", "#!/bin/sh\n#SBATCH -c 4 --constraint=old --export=A=1\n")
	p := prepare(t, c, "needs=new env=B=2", "job.sh")
	keptOld := slices.Contains(p.Flags, route.Setting{Key: "needs", Value: "old"})
	if p.options.CPUs != 4 || !slices.Equal(p.options.Env, []string{"A=1", "B=2"}) || keptOld {
		t.Errorf("got %v", p.Flags)
	}
	if !p.isBatchScript() || p.Files.Mode != route.Shared || p.Script.Traits == nil {
		t.Errorf("got script %+v, mode %q", p.Script, p.Files.Mode)
	}
}

func TestWhatCountsAsAScript(t *testing.T) {
	c := newClient(t, &wire.Server{})
	writeFiles(t, "plain.sh", "#!/bin/sh\n", "bare.sbatch", "#!/bin/sh\n", "notes", "text\n")
	if p := prepare(t, c, "", "plain.sh"); p.Script == nil || p.isBatchScript() {
		t.Errorf("a plain script: got %+v", p.Script)
	}
	if p := prepare(t, c, "", "bare.sbatch"); !p.isBatchScript() || !p.TakesEnvironment() {
		t.Errorf("a .sbatch file without directives: got %+v", p.Script)
	}
	if p := prepare(t, c, "", "notes"); p.Script != nil {
		t.Errorf("a text file: got %+v", p.Script)
	}
	p := prepare(t, c, "in=plain.sh", "plain.sh", "arg")
	if p.Script != nil || !slices.Equal(p.Argv, []string{"/bin/sh", "plain.sh", "arg"}) {
		t.Errorf("a script in the tree: got %q, %+v", p.Argv, p.Script)
	}
	p, err := c.Prepare(t.Context(), Draft{Argv: []string{"plain.sh"}})
	if err != nil || p.Script != nil {
		t.Errorf("a script after --: got %+v, %v", p, err)
	}
}

func TestEachMakesATaskForEveryBatchOfLines(t *testing.T) {
	c := newClient(t, &wire.Server{})
	writeFiles(t, "list", "a\nb\n\nc\nd\ne\n")
	p := prepare(t, c, "each=list batch=2", "echo")
	if !p.IsArray() || p.Batch != 2 || !reflect.DeepEqual(p.Tasks, array.Range(1, 3)) {
		t.Errorf("got tasks %v in batches of %d", p.Tasks, p.Batch)
	}
}

func TestInvalidDraftsAreRefused(t *testing.T) {
	c := newClient(t, &wire.Server{})
	writeFiles(t, "empty", "", "data", "12345", "lost.sh", "#!/bin/sh\n#SBATCH --chdir=missing\n")
	scriptFlag := Draft{Argv: []string{"true"}, Directives: []sbatch.Directive{{Name: "qos", Value: "high"}}}
	for want, d := range map[string]Draft{
		"--qos is for a batch script":      scriptFlag,
		"--each and --array exclude":       draft("each=data array=1-2", "true"),
		"--batch needs --each":             draft("batch=2", "true"),
		"empty makes 0 tasks":              draft("each=empty", "true"),
		"--in cannot be used with --dir":   draft("dir=/srv in=data", "true"),
		"--in: missing":                    draft("in=missing", "true"),
		"--out: ../x is outside":           draft("out=../x", "true"),
		"--git needs a copy of a git work": draft("git=true", "true"),
		`missing" does not exist`:          draft("", "lost.sh"),
	} {
		_, err := c.Prepare(t.Context(), d)
		if err == nil || !strings.Contains(err.Error(), want) || wire.AsError(err).Kind != wire.Invalid {
			t.Errorf("got %v, want an invalid request with %q", err, want)
		}
	}
}
