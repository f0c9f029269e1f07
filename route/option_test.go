package route_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"hecate/internal/render/units"
	"hecate/route"
)

// optionSamples holds valid values for every option. The first value sets the option's field, and shown is how
// Describe words that value. shown is empty for an option that Describe leaves out.
var optionSamples = map[route.Key]struct {
	values []string
	shown  string
}{
	"name":             {[]string{"nightly"}, ""},
	"cpus":             {[]string{"4", "1", "12"}, "4 cpus"},
	"mem":              {[]string{"8G", "14G", "40G"}, "8 GB of memory"},
	"gpus":             {[]string{"2", "1"}, "2 GPUs"},
	"vram":             {[]string{"10G", "30G"}, "10 GB of VRAM"},
	"time":             {[]string{"2h", "30s"}, "time limit 2h"},
	"needs":            {[]string{"cuda,ram>=8", "cmd:go", "local"}, "needs cuda ram>=8"},
	"node":             {[]string{"desk", "hpc"}, "pinned to desk"},
	"prefer":           {[]string{"gpu,desk", "kept"}, "prefers gpu desk"},
	"exclude":          {[]string{"desk", "gpu"}, ""},
	"executor":         {[]string{"tmux", "ssh", "slurm"}, ""},
	"sensitive":        {[]string{"true"}, "sensitive"},
	"priority":         {[]string{"-3", "5"}, "priority -3"},
	"account":          {[]string{"ann"}, "account ann"},
	"max_wait":         {[]string{"5m"}, "max wait 5m"},
	"retries":          {[]string{"2"}, "retries 2"},
	"signal":           {[]string{"B:sigusr1@90"}, "signal B:USR1@1m30s"},
	"idle":             {[]string{"30m", "0"}, "idle limit 30m"},
	"python":           {[]string{"true", "requirements-gpu.txt"}, ""},
	"container":        {[]string{"docker://debian:12", "x.sif", "none"}, ""},
	"port":             {[]string{"9000:auto,8888"}, "port 9000:auto 8888"},
	"stdin":            {[]string{"true"}, "stdin"},
	"exclusive":        {[]string{"true"}, "exclusive"},
	"nodes":            {[]string{"2", "1"}, "on 2 nodes"},
	"mpi":              {[]string{"true"}, "MPI"},
	"mix_platforms":    {[]string{"true"}, ""},
	"grace":            {[]string{"2m", "1s"}, "grace 2m"},
	"failover":         {[]string{"5m"}, "failover 5m"},
	"preemptible":      {[]string{"true"}, "preemptible"},
	"hold":             {[]string{"true"}, ""},
	"begin":            {[]string{"22:00"}, ""},
	"data":             {[]string{"corpus"}, "data corpus"},
	"checkpoint":       {[]string{"./ckpt/"}, "checkpoint ckpt"},
	"checkpoint_every": {[]string{"1m"}, "copied every 1m"},
	"grid":             {[]string{"lr=0.1,0.01"}, ""},
	"task_dirs":        {[]string{"true"}, ""},
	"after":            {[]string{"1,2"}, "after 1 2"},
	"after_any":        {[]string{"3"}, "after the end of 3"},
	"after_fail":       {[]string{"4"}, ""},
	"after_each":       {[]string{"5"}, ""},
	"may_submit":       {[]string{"true", "false"}, "may submit"},
	"workdir":          {[]string{"shared", "copy", "none"}, "workdir shared"},
	"dir":              {[]string{"/srv/app"}, "in /srv/app"},
	"in":               {[]string{"data.csv"}, ""},
	"out":              {[]string{"*.png"}, "out *.png"},
	"keep":             {[]string{"target"}, "keep target"},
	"git":              {[]string{"true"}, "git"},
	"max_tree":         {[]string{"2G"}, ""},
	"env":              {[]string{"MODE=a,b", "TOKEN"}, "env MODE=a,b"},
	"setup":            {[]string{". venv/bin/activate"}, ""},
	"array":            {[]string{"1-10%2"}, ""},
	"each":             {[]string{"list.txt"}, ""},
	"batch":            {[]string{"8"}, ""},
}

func sampleValues(t *testing.T, key route.Key) []string {
	t.Helper()
	sample, ok := optionSamples[key]
	if !ok {
		t.Fatalf("add the option %s to optionSamples", key)
	}
	return sample.values
}

func withOption(t *testing.T, options route.Options, key route.Key, value string) route.Options {
	t.Helper()
	options, err := options.With(route.Setting{Key: key, Value: value})
	if err != nil {
		t.Fatal(err)
	}
	return options
}

func TestEveryOptionsFieldIsSetByExactlyOneRow(t *testing.T) {
	fields := reflect.VisibleFields(reflect.TypeFor[route.Options]())
	setBy := map[string][]route.Key{}
	for _, option := range route.AllOptions() {
		options := reflect.ValueOf(withOption(t, route.Options{}, option.Key, sampleValues(t, option.Key)[0]))
		var changed []string
		for _, field := range fields {
			if !options.FieldByIndex(field.Index).IsZero() {
				changed = append(changed, field.Name)
				setBy[field.Name] = append(setBy[field.Name], option.Key)
			}
		}
		if len(changed) != 1 {
			t.Errorf("%s sets the fields %v, want exactly one", option.Key, changed)
		}
	}
	for _, field := range fields {
		if keys := setBy[field.Name]; len(keys) != 1 {
			t.Errorf("Options.%s is set by the rows %v, want exactly one", field.Name, keys)
		}
	}
}

func TestDescribeWordsEachShownOption(t *testing.T) {
	for _, option := range route.AllOptions() {
		options := withOption(t, route.Options{}, option.Key, sampleValues(t, option.Key)[0])
		want := "1 cpu"
		if shown := optionSamples[option.Key].shown; option.Key == "cpus" {
			want = shown
		} else if shown != "" {
			want += ", " + shown
		}
		if got := options.Describe(); got != want {
			t.Errorf("%s: got %q, want %q", option.Key, got, want)
		}
	}
}

func TestDescribeUsesTableOrderAndOmitsAScratchWorkdir(t *testing.T) {
	j := job(t, route.DefaultTable(), "default", "retries=1", "workdir=none", "needs=cuda", "mem=8G", "cpus=4")
	if got, want := j.Describe(), "4 cpus, 8 GB of memory, needs cuda, retries 1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// mixedSwarm returns a swarm in which every option that routing reads can change a decision.
func mixedSwarm(random *rand.Rand) route.Swarm {
	reservation := &route.Reservation{Job: "7", Spare: route.Resources{Slots: 1}, Within: time.Minute}
	nodes := []route.Node{
		idle("desk", func(n *route.Node) { n.Local, n.Sensitive = true, true }),
		idle("gpu", withCards("cuda", 24, 48)),
		idle("kept", func(n *route.Node) { n.Reserved = reservation }),
		cluster("hpc"),
	}
	for i := range nodes {
		nodes[i].SlotsUsed = random.IntN(9)
		nodes[i].FreeMemory = new(random.Int64N(16) * units.GB)
	}
	return route.Swarm{Table: route.DefaultTable(), Nodes: nodes}
}

func TestForRoutingChangesNoDecision(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	var actions []route.Action
	for range 2000 {
		j := route.Job{Type: "work"}
		density := random.Float64()
		for _, option := range route.AllOptions() {
			if values := sampleValues(t, option.Key); random.Float64() < density {
				j.Options = withOption(t, j.Options, option.Key, values[random.IntN(len(values))])
			}
		}
		swarm := mixedSwarm(random)
		want := route.Decide(swarm, j)
		if got := route.Decide(swarm, j.ForRouting()); !reflect.DeepEqual(got, want) {
			t.Fatalf("for %+v:\ngot  %+v\nwant %+v", j.Options, got, want)
		}
		actions = append(actions, want.Action)
	}
	for _, action := range []route.Action{route.Run, route.Queue, route.Reject} {
		if !slices.Contains(actions, action) {
			t.Errorf("no generated job has the action %s", action)
		}
	}
}
