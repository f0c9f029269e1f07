package sbatch

import (
	"strings"
	"testing"

	"hecate/internal/job/array"
	"hecate/route"
)

// summarise parses a script, and returns its options and notices in one line, or its error.
func summarise(lines string, env ...string) string {
	s, err := Parse([]byte("#!/bin/sh\n"+lines+"\n"), env, nil)
	if err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	for _, setting := range s.Settings {
		parts = append(parts, string(setting.Key)+"="+setting.Value)
	}
	parts = append(parts, s.Notices...)
	parts = append(parts, s.Impossible+s.Slurm.NeedsCluster)
	return strings.TrimSpace(strings.Join(parts, " "))
}

// A wanted text that ends in "..." is a prefix.
func TestDirectives(t *testing.T) {
	for _, c := range []struct{ lines, want string }{
		{"#SBATCH -Jx -t10 -c2", "name=x time=10m cpus=2"},
		{"#SBATCH--job=x# -t 5", "name=x"},
		{`#SBATCH -J a"b # c"'d\e' # note`, `name=ab # cde`},
		{"#SBATCH -J $USER", "name=$USER"},
		{"#SBATCH -J\n#SBATCH x\n#SBATCH --job-name y", "name=y"},
		{"\n# note\n \t\n#SBATCH -a1-9:2%3", "array=1-9:2%3"},
		{"##SBATCH -J x\n# SBATCH -J x", ""},
		{"#SBATCH -t 90:90", "time=92m"},
		{"#SBATCH -t 1-12:30", "time=2190m"},
		{"#SBATCH -t 1-02:03:04", "time=1564m"},
		{"#SBATCH -t 1-", "time=1440m"},
		{"#SBATCH -t 2h --mem 1.5G", "time=2h mem=1536M"},
		{"#SBATCH -t UNLIMITED --mem=0", ""},
		{"#SBATCH -n2 --tres-per-task=cpu=4,gres/gpu:a100=1", "cpus=8 gpus=2"},
		{"#SBATCH --tres-per-task=gres/gpu:3", "gpus=3"},
		{"#SBATCH --tres-per-task=", `error: line 2: --tres-per-task: "" has an empty resource name...`},
		{"\n#SBATCH --tres-per-task=cpu=2,", `error: line 3: --tres-per-task: "cpu=2," has an empty...`},
		{"#SBATCH --tres-per-task=cpu=2 -c2", "cpus=2"},
		{"#SBATCH --tres-per-task=cpu=2 -c4", "cpus=4 line 2: --tres-per-task has cpu=2, which conflicts..."},
		{
			"#SBATCH --segment 2 --extra=x --stepmgr -Jx",
			"name=x ignored, unless it goes to a Slurm cluster: --extra, --segment, --stepmgr",
		},
		{
			"#SBATCH --extra-n=2 --rese=r -Jx",
			"name=x ignored, unless it goes to a Slurm cluster: --extra-node-info, --reservation",
		},
		{"#SBATCH --mem=100K", "mem=1M"},
		{"#SBATCH -n 2 -c 3 --mem-per-cpu=500", "cpus=6 mem=3000M"},
		{"#SBATCH --gres=gpu:a100:2 --cpus-per-gpu=4", "cpus=8 gpus=2"},
		{"#SBATCH -N1-4 -C a&b -w n1 -x n[2-3] -A lab", "account=lab needs=a,b node=n1 exclude=n2,n3"},
		{"#SBATCH -d afterok:1:2,aftercorr:3,4", "after=1,2 after_each=3 after_any=4"},
		{"#SBATCH --export=NONE,A=1,B", "env=A=1 env=B"},
		{
			"#SBATCH -p x --qos y\n#SBATCH --requeue",
			"ignored, unless it goes to a Slurm cluster: --partition, --qos",
		},
		{"set -e\n#SBATCH -J x", "line 3: this directive is ignored..."},
		{" #SBATCH -J x", "line 2: this line is ignored..."},
		{"#sbatch -J x", "line 2: this line is ignored..."},
		{"#SBATCH -N 2", "nodes=2"},
		{"#SBATCH -N2 -n5 -c2 --gpus 4 --mem-per-cpu=10", "nodes=2 cpus=6 gpus=2 mem=60M"},
		{"#SBATCH -N3 --ntasks-per-node=2 --gres=gpu:2", "nodes=3 cpus=2 gpus=2"},
		{"#SBATCH -w a,b", "the script asks for all of a and b..."},
		{"#SBATCH --begin=now+1hour", "begin=now+1hour"},
		{`#SBATCH -J my\ job`, `error: line 2: "job" is not an option...`},
		{`#SBATCH -J "open`, `error: line 2: a " is not closed`},
		{"#SBATCH -c=4", `error: line 2: --cpus-per-task: "=4" is not a number...`},
		{"#SBATCH -c", "error: line 2: --cpus-per-task needs a value"},
		{"#SBATCH --cpus-per=4", "error: line 2: --cpus-per could be..."},
		{"#SBATCH -t 1.5", "error: line 2: --time:..."},
		{
			"#SBATCH --mem=1G\n#SBATCH --mem-per-cpu=1G",
			"error: --mem, --mem-per-cpu and --mem-per-gpu exclude each other",
		},
	} {
		got := summarise(c.lines)
		prefix, partial := strings.CutSuffix(c.want, "...")
		if !partial && got != c.want || !strings.HasPrefix(got, prefix) {
			t.Errorf("%q:\ngot  %s\nwant %s", c.lines, got, c.want)
		}
	}
	if got := summarise("#SBATCH -J script", "SBATCH_JOB_NAME=env"); got != "name=env" {
		t.Errorf("with a variable: %s", got)
	}
}

func TestFileNames(t *testing.T) {
	task := Run{Job: 7, Task: 12, Array: array.Range(1, 20), Name: "fit", User: "me", Node: "n1"}
	for pattern, want := range map[string]string{
		"":               "slurm-7_12.out",
		"%8x_%4a_%12A":   "fit_0012_0000000007",
		"%u_%N_%n_%t_%s": "me_n1_0_0_batch",
		"100%%_%z":       "100%_%z",
		`\%j`:            "%j",
		"%j":             "700000012",
	} {
		if output, errors := (Slurm{Output: pattern}).Files(task); output != want || errors != want {
			t.Errorf("%q: got %q and %q", pattern, output, errors)
		}
	}
	if output, _ := (Slurm{Output: "%j_%a"}).Files(Run{Job: 7}); output != "7_4294967294" {
		t.Errorf("outside an array: %q", output)
	}
}

func TestOptionsForACluster(t *testing.T) {
	site := route.SlurmEntry{Partition: "main", Options: []string{"--exclusive"}}
	for _, c := range []struct{ directives, flags, want string }{
		{"", "", ""},
		{"", "cpus=4 mem=1.5G time=61s gpus=2 account=lab", "--cpus-per-task=4 --mem=1536M --gres=gpu:2 --time=2"},
		{"-N2 -n16 -p long -t 5 -o x --requeue", "", "--nodes=2 --ntasks=16 --partition=long --time=5"},
		{"-n4 --mem-per-cpu=1G --gres=gpu:a100:1", "cpus=2 mem=1G", "--gres=gpu:a100:1 --cpus-per-task=2 --mem=1024M"},
		{"-x desk,c[1-2]", "", "--exclude=c1,c2"},
		{"-x desk", "", ""},
		{"-A Mine", "", "--account=Mine"},
		{"-A mine", "account=flag", "--account=flag"},
	} {
		script, err := Parse([]byte("#!/bin/sh\n#SBATCH "+c.directives+"\n"), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		own, _ := route.DefaultTable().Resolve(route.DefaultType, script.Settings)
		script.Slurm.CPUs, script.Slurm.Memory = own.CPUs, own.Memory
		for flag := range strings.FieldsSeq(c.flags) {
			key, value, _ := strings.Cut(flag, "=")
			script.Settings = append(script.Settings, route.Setting{Key: route.Key(key), Value: value})
		}
		options, err := route.DefaultTable().Resolve(route.DefaultType, script.Settings)
		if err != nil {
			t.Fatal(err)
		}
		isOwn := func(name string) bool { return name == "desk" }
		all := strings.Join(Options("fit", options, &script.Slurm, site, isOwn), " ")
		first, rest, _ := strings.Cut(all, " --exclusive")
		if !strings.HasPrefix(first, "--job-name=fit --partition=main") || strings.TrimSpace(rest) != c.want {
			t.Errorf("%q with %q:\ngot  %s\nwant %s", c.directives, c.flags, all, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("#!/bin/sh\n#SBATCH -t 1-2:3 --gres=gpu:2 -J 'a b' -d afterok:1\n")
	f.Fuzz(func(t *testing.T, script string) {
		if s, err := Parse([]byte(script), nil, nil); err == nil && len(s.Interpreter) == 0 {
			t.Error("the script has no interpreter")
		}
	})
}
