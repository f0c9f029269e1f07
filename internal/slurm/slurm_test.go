package slurm

import (
	"fmt"
	"os"
	"path/filepath"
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
	if err != nil || c.Nodes != 3 || c.Cores != 160 || c.NodeCores != 64 || c.NodeGPUs != 4 || c.NodeMemory != 1031000*units.MB || !c.Usable() {
		t.Errorf("got %+v, %v", c, err)
	}
	if got := fmt.Sprint(c.Partitions, c.Tags()); got != "[{main true true 40 24 64 0 2-00:00:00} {debug false false 40 24 0 0 30:00} {gpu false true 24 8 0 4 infinite}] [skylake ib rocm cuda]" {
		t.Errorf("got %s", got)
	}
	if _, err := parseCluster("\n"); err == nil {
		t.Error("nothing reads as a cluster")
	}
}

func TestSqueue(t *testing.T) {
	got := parseQueue("7|N/A|PENDING|1800000000|ReqNodeNotAvail, Reserved for maintenance|/a|b c/hecate.sh\n9|3|TIMEOUT|N/A|TimeLimit|(null)\nnoise\n")
	want := []Entry{{"7", "", "PENDING", "ReqNodeNotAvail, Reserved for maintenance", time.Unix(1.8e9, 0), "/a|b c/hecate.sh"}, {"9", "3", Timeout, "TimeLimit", time.Time{}, "(null)"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	for reason, want := range map[string]string{
		"Priority": "jobs of a higher priority are ahead of it (Priority)", "Novel": "Novel",
		"QOSMaxCpuPerJobLimit": "it asks for more than one job may have, so it will not start as it is (QOSMaxCpuPerJobLimit)",
	} {
		if Explain(reason) != want {
			t.Errorf("got %q", Explain(reason))
		}
	}
}

func TestOnlyAPlainNoIsARefusal(t *testing.T) {
	const failed = "sbatch: error: Batch job submission failed: "
	for said, want := range map[[2]string]Answer{
		{"41;cluster\n", "sbatch: a site's notice\n"}: {ID: "41", Kind: Accepted},
		{"4", ""}: {},
		{"", failed + "Invalid account or account/partition combination specified\n"}:               {Said: "Invalid account or account/partition combination specified", Kind: Refused},
		{"", "sbatch: error: QOSMaxSubmitJobPerUserLimit\n" + failed + "Job violates QOS policy\n"}: {Said: "QOSMaxSubmitJobPerUserLimit; Job violates QOS policy", Kind: Full},
		{"", failed + "Socket timed out on send/recv operation\n"}:                                  {Said: "Socket timed out on send/recv operation"},
		{"", failed + "Unable to contact slurm controller (connect failure)\n"}:                     {Said: "Unable to contact slurm controller (connect failure)"},
	} {
		dir := t.TempDir()
		for i, name := range []string{stdoutName, stderrName} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(said[i]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := Submitted(dir, true); got != want {
			t.Errorf("%q: got %+v", said, got)
		}
	}
}

func TestLimits(t *testing.T) {
	for config, want := range map[string]Limits{
		"": {1001, 1001}, "MaxArraySize            = 0\n": {0, 1},
		"MaxArraySize = 100001\nMaxJobCount = 50000\nSchedulerParameters = bf_continue,max_array_tasks=500\n": {100001, 500},
	} {
		if got := parseLimits(config); got != want {
			t.Errorf("%q: got %+v", config, got)
		}
	}
}

func FuzzWhatSlurmPrints(f *testing.F) {
	f.Add("c1|main*|up|2/6/0/8|65536|gpu:a100:2|fast|mixed\n7|3|PENDING|Resources|2026-01-01T00:00:00|/x\nMaxArraySize = 10")
	f.Fuzz(func(t *testing.T, out string) {
		cluster, _ := parseCluster(out)
		cluster.Tags()
		for _, entry := range parseQueue(out) {
			Explain(entry.Reason)
		}
		if Noticed([]byte(out)); parseLimits(out).Tasks < 1 {
			t.Error("no piece could have a task")
		}
	})
}
