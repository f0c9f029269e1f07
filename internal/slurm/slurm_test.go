package slurm

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"hecate/internal/render/units"
)

func TestSinfoCountsANodeOnceWhateverItsPartitions(t *testing.T) {
	c, err := parseCluster(`CLUSTER: a banner
c01|main*|up|24/40/0/64|257000|2-00:00:00|(null)|skylake,IB
c01|debug|down|24/40/0/64|257000|30:00|(null)|skylake,IB
c02|main*|up|0/0/64/64|257000|2-00:00:00|(null)|(null)
g01|gpu|up|8/24/0/32|1031000+|infinite|gpu:a100:2(S:0),gpu:MI250:2(S:1),mps:400|(null)
`)
	want := Cluster{
		Partitions: []Partition{
			{Name: "main", Default: true, Up: true, Idle: 40, Allocated: 24, Other: 64, Limit: "2-00:00:00"},
			{Name: "debug", Idle: 40, Allocated: 24, Limit: "30:00"},
			{Name: "gpu", Up: true, Idle: 24, Allocated: 8, GPUs: 4, Limit: "infinite"},
		},
		Nodes: 3, Cores: 160, NodeCores: 64, NodeGPUs: 4, NodeMemory: 1031000 * units.MB,
		Features: []string{"skylake", "ib"}, Models: []string{"a100", "mi250"},
	}
	if err != nil || !reflect.DeepEqual(c, want) || !c.Usable() {
		t.Errorf("got %+v, %v", c, err)
	}
	if got := c.Tags(); !slices.Equal(got, []string{"skylake", "ib", "rocm", "cuda"}) {
		t.Errorf("got the tags %v", got)
	}
	if _, err := parseCluster("\n"); err == nil {
		t.Error("empty output was accepted")
	}
}

func TestSqueue(t *testing.T) {
	got := parseQueue(`7|N/A|PENDING|1800000000|ReqNodeNotAvail, Reserved for maintenance|/a|b c/hecate.sh
9|3|TIMEOUT|N/A|TimeLimit|(null)
noise
`)
	want := []Entry{
		{"7", "", "PENDING", "ReqNodeNotAvail, Reserved for maintenance", time.Unix(1.8e9, 0), "/a|b c/hecate.sh"},
		{"9", "3", Timeout, "TimeLimit", time.Time{}, "(null)"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestExplain(t *testing.T) {
	for reason, want := range map[string]string{
		"Priority": "jobs of a higher priority are ahead of it (Priority)", "Novel": "Novel",
		"QOSMaxCpuPerJobLimit": "it asks for more than one job may have, so it will not start as it is " +
			"(QOSMaxCpuPerJobLimit)",
	} {
		if Explain(reason) != want {
			t.Errorf("got %q", Explain(reason))
		}
	}
}

func TestOnlyAnExplicitErrorIsARefusal(t *testing.T) {
	const failed = "sbatch: error: Batch job submission failed: "
	const (
		badAccount   = "Invalid account or account/partition combination specified"
		timedOut     = "Socket timed out on send/recv operation"
		noController = "Unable to contact slurm controller (connect failure)"
	)
	for _, c := range []struct {
		stdout, stderr string
		want           Answer
	}{
		{"41;cluster\n", "sbatch: a site's notice\n", Answer{ID: "41", Kind: Accepted}},
		{"4", "", Answer{}},
		{"", failed + badAccount + "\n", Answer{Said: badAccount, Kind: Refused}},
		{"", failed + timedOut + "\n", Answer{Said: timedOut}},
		{"", failed + noController + "\n", Answer{Said: noController}},
		{
			"", "sbatch: error: QOSMaxSubmitJobPerUserLimit\n" + failed + "Job violates QOS policy\n",
			Answer{Said: "QOSMaxSubmitJobPerUserLimit; Job violates QOS policy", Kind: Full},
		},
	} {
		dir := t.TempDir()
		for name, content := range map[string]string{stdoutName: c.stdout, stderrName: c.stderr} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := Submitted(dir, true); got != c.want {
			t.Errorf("%q and %q: got %+v", c.stdout, c.stderr, got)
		}
	}
}

func TestLimits(t *testing.T) {
	for config, want := range map[string]Limits{
		"":                              {1001, 1001},
		"MaxArraySize            = 0\n": {0, 1},
		"MaxArraySize = 100001\nMaxJobCount = 50000\nSchedulerParameters = bf_continue,max_array_tasks=500\n": {
			100001, 500,
		},
	} {
		if got := parseLimits(config); got != want {
			t.Errorf("%q: got %+v", config, got)
		}
	}
}

func FuzzWhatSlurmPrints(f *testing.F) {
	f.Add("c1|main*|up|2/6/0/8|65536|gpu:a100:2|fast|mixed\n" +
		"7|3|PENDING|Resources|2026-01-01T00:00:00|/x\nMaxArraySize = 10")
	f.Fuzz(func(t *testing.T, out string) {
		cluster, _ := parseCluster(out)
		cluster.Tags()
		for _, entry := range parseQueue(out) {
			Explain(entry.Reason)
		}
		Noticed([]byte(out))
		if parseLimits(out).Tasks < 1 {
			t.Error("the limits allow no task")
		}
	})
}
