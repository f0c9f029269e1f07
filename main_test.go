package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/rogpeppe/go-internal/testscript"

	"hecate/internal/host/environ"
	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/slurm"
	"hecate/internal/testing/testutil"
)

func TestMain(m *testing.M) {
	environ.Launch()
	commands := map[string]func(){"hecate": main}
	for _, name := range slurm.Commands {
		commands[name] = main
	}
	testscript.Main(m, commands)
}

// Each script runs on a swarm of one node, with its own home and table, and without mDNS.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts", RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": cmdExits, "await": cmdAwait, "table": cmdTable, "prometheus": cmdPrometheus,
		},
		Setup: func(env *testscript.Env) error {
			for name, value := range map[string]string{
				"HOME":             env.WorkDir,
				"XDG_CONFIG_HOME":  env.WorkDir,
				"HECATE_HOME":      filepath.Join(env.WorkDir, "state"),
				"HECATE_DISCOVERY": "off",
				"HECATE_LEDGER":    env.WorkDir,
				"SHELL":            "/bin/sh",
				"HERE":             statedir.Hostname(),
				"GORACE":           "atexit_sleep_ms=0",
			} {
				env.Setenv(name, value)
			}
			env.Defer(func() { stopDaemons(t, env) })
			return writeTable(env.WorkDir, "")
		},
	})
}

// stopDaemons stops a script's daemons, and fails the test if any of the script's processes is left.
func stopDaemons(t *testing.T, env *testscript.Env) {
	cmd := exec.Command("hecate", "stop")
	cmd.Env = env.Vars
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	testutil.Await(t, "every process of "+env.WorkDir+" to end", func() (string, bool) {
		left := proc.Marked("HOME=" + env.WorkDir)
		return fmt.Sprint(left), len(left) == 0
	})
	if dir, err := statedir.At(env.Getenv("HECATE_HOME")); err == nil {
		_ = os.RemoveAll(dir.Sockets)
	}
}

// writeTable writes a table that gives this machine two slots and turns the guard off. That takes lines 1 to 4, and
// ends inside the machine's section, so extra may begin with more keys for it.
func writeTable(dir, extra string) error {
	if err := os.MkdirAll(filepath.Join(dir, "hecate"), 0o700); err != nil {
		return err
	}
	table := fmt.Appendf(nil, "[guard]\nenabled = false\n[node.%q]\nslots = 2\n%s", statedir.Hostname(), extra)
	return os.WriteFile(filepath.Join(dir, "hecate", "routing.toml"), table, 0o600)
}

// cmdTable implements "table FILE", which rewrites the script's table with the file's content at its end.
func cmdTable(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(writeTable(ts.Getenv("WORK"), ts.ReadFile(args[0])))
}

// cmdPrometheus implements "prometheus FILE", which checks a file with the parser that node_exporter uses.
func cmdPrometheus(ts *testscript.TestScript, _ bool, args []string) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(ts.ReadFile(args[0])))
	ts.Check(err)
	for name, family := range families {
		seen := map[string]bool{}
		for _, metric := range family.Metric {
			labels := fmt.Sprint(metric.Label)
			if seen[labels] || metric.TimestampMs != nil || family.GetHelp() == "" {
				ts.Fatalf("%s%s is repeated, has a timestamp or lacks its help", name, labels)
			}
			seen[labels] = true
		}
	}
}

// cmdExits implements "exits CODE COMMAND...", which runs a command that must exit with that code.
func cmdExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("got exit code %d, want %s", code, args[0])
	}
}

// cmdAwait implements "await PATTERN COMMAND...", which repeats a command until it succeeds and its stdout matches.
func cmdAwait(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	deadline := time.Now().Add(time.Minute)
	for ts.Exec(args[1], args[2:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")) {
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %s", args[0])
		}
		time.Sleep(20 * time.Millisecond)
	}
}
