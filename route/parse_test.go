package route_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"hecate/internal/host/tablefile"
	"hecate/internal/render/units"
	"hecate/route"
)

const sample = `[defaults]
history_min_runs = 3
mem_free_min_pct = 10
max_queued = 1_000
tiers = "fleet"

[node.mac]
ssh = "me@mac.local:2222"
tags = ["metal", "mlx"]
slots = 0
sensitive = true

[node.win]
ram_gb = 48
executors = []

[job.tests]
needs = ["cmd:Rscript", "ram>=8"]
time = "30m"
mem = "1.5G"
env = { MODE = "a,b" }
`

func TestParseTableReadsEveryKey(t *testing.T) {
	table := parse(t, sample)
	if table.HistoryMinRuns != 3 || table.MemFreeMin != 0.1 || table.MaxQueued != 1000 ||
		table.Tiers != "fleet" || !table.Guard.Enabled {
		t.Errorf("got %+v", table)
	}
	want := map[string]*route.NodeEntry{
		"mac": {Line: 7, SSH: "me@mac.local:2222", Tags: []string{"metal", "mlx"}, Slots: new(0), Sensitive: new(true)},
		"win": {Line: 13, RAMGB: 48, Executors: []route.Executor{}},
	}
	if !reflect.DeepEqual(table.Nodes, want) {
		t.Errorf("got %+v and %+v", table.Nodes["mac"], table.Nodes["win"])
	}
	j := job(t, table, "tests", "needs=cuda", "time=1h", "env=A=1")
	if len(j.Needs) != 3 || j.Needs[0].Command() != "Rscript" || j.Time != time.Hour ||
		j.Memory != 1536*units.MB || strings.Join(j.Env, " ") != "MODE=a,b A=1" {
		t.Errorf("got %+v", j)
	}
	if len(table.Types["tests"].Needs) != 2 {
		t.Error("flags changed the type")
	}
}

func TestATableReadsTheSameHoweverItWasSaved(t *testing.T) {
	utf16 := "\xff\xfe"
	for _, b := range []byte(sample) {
		utf16 += string([]byte{b, 0})
	}
	otherCase := strings.NewReplacer(
		"[node.mac]", "[Node.Mac]", "ssh =", "SSH =", "metal", "Metal", "fleet", "Fleet", "ram>=8", "RAM >= 8")
	flagStyle := strings.NewReplacer(
		"max_queued", "max-queued", `["metal", "mlx"]`, `"metal, mlx"`, "slots = 0", `slots = "0"`)
	for name, variant := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":           strings.ReplaceAll(sample, "\n", "\r"),
		"UTF-16":       utf16,
		"letter case":  otherCase.Replace(sample),
		"flag style":   flagStyle.Replace(sample),
	} {
		if !reflect.DeepEqual(parse(t, variant), parse(t, sample)) {
			t.Errorf("%s reads differently", name)
		}
	}
}

func TestABrokenTableNamesLineAndCause(t *testing.T) {
	for _, c := range []struct{ toml, want string }{
		{"\n[nodes.mac]", `:2: unknown section "nodes"; did you mean "node"?`},
		{"[node.mac]\nslot = 4", `:2: [node.mac]: unknown key "slot"; did you mean "slots"?`},
		{"[node.mac]\nslots = -1", `:2: slots: "-1" is not a whole number`},
		{"[node.mac]\nslots = [1]", `:2: slots takes one value`},
		{"[node.mac]\nslots = 1\nSlots = 2", `:3: slots is already set on line 2`},
		{"[node.mac]\n[node.mac]", `:2: table mac already exists`},
		{"[node.mac.local]", `:1: [node.mac] has no section "local"; a name with a dot goes in quotes`},
		{"[node]\nssh = 'x'", `:2: "ssh" belongs under [node.NAME]`},
		{"[[node]]", `:1: write [node.NAME] with single brackets`},
		{"slots = 4", `:1: "slots" is outside any section`},
		{"[node.a]\nssh = '-oProxyCommand=x'", `:2: ssh: "-oProxyCommand=x" is not an ssh alias`},
		{"[job.a]\ntime = 5", `:2: time: "5" is not a duration; give a unit`},
		{"[job.a]\ntime = 30m", `(text, sizes and durations go in quotes)`},
		{"[job.a]\nname = “x”", `(use straight quotes`},
		{"[job.a]\nexecutor = 'tmuks'", `:2: executor: unknown executor "tmuks"; did you mean "tmux"?`},
		{"[job.a]\nneeds = [\n'cuda',\n'rma>=8',\n]",
			`:4: needs: need "rma>=8": unknown quantity "rma"; did you mean "ram"?`},
		{"[job.a]\nneeds = ['tier>=hihg']", `did you mean "high"?`},
		{"[guard]\nlow = 0.9", `:2: the guard's low (0.9) must be below its high (0.85)`},
		{"[guard]\nhigh = 85", `:2: high: "85" is not a number from 0 to 1`},
		{"[sensitive]\npaths = ['[']", `:2: paths: "[" is not a valid pattern`},
	} {
		_, err := route.ParseTable("routing.toml", []byte(c.toml))
		if err == nil || !strings.HasPrefix(err.Error(), "routing.toml:") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q:\ngot  %v\nwant %s", c.toml, err, c.want)
		}
	}
}

func TestTheTemplateShowsTheDefaultsAndValidExamples(t *testing.T) {
	template := tablefile.Template("desk")
	if !reflect.DeepEqual(parse(t, template), route.DefaultTable()) {
		t.Error("the unedited template differs from the default table")
	}
	table := parse(t, regexp.MustCompile(`(?m)^# `).ReplaceAllString(template, ""))
	defaults := route.DefaultTable()
	defaults.Nodes, defaults.Types = table.Nodes, table.Types
	defaults.SensitivePaths = table.SensitivePaths
	defaults.Notify.Command = table.Notify.Command
	if !reflect.DeepEqual(table, defaults) || len(table.Nodes) != 3 || len(table.Types) != 2 {
		t.Errorf("with its examples uncommented: %+v", table)
	}
}

func FuzzParseTable(f *testing.F) {
	f.Add(sample)
	f.Add("node = { a = { executors = [] } }\njob.b.env.C = 1")
	f.Fuzz(func(t *testing.T, toml string) {
		if _, err := route.ParseTable("f", []byte(toml)); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

func FuzzJobFlags(f *testing.F) {
	f.Add("ram>=8, !battery,cmd:go")
	f.Fuzz(func(t *testing.T, value string) {
		for _, option := range route.AllOptions() {
			options, err := route.Options{}.With(route.Setting{Key: option.Key, Value: value})
			if err != nil {
				continue
			}
			if d := decide(route.DefaultTable(), route.Job{Options: options}, idle("a")); d.Why == "" || options.Slots() < 1 {
				t.Errorf("--%s gives %+v", option.Key, d)
			}
		}
	})
}
