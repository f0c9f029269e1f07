package agent

import (
	"path/filepath"
	"slices"
	"testing"

	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

func TestResultsAreInDoubtOnlyAfterARestartBeforeTheirSync(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "owed")
	open := func(boot string) *debts {
		d, err := openDebts(dir, boot)
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	incur := func(d *debts, id job.ID, out ...string) {
		if err := d.incur(agentapi.Offer{Plan: workspace.Plan{Owner: keyOf(id).String(), Out: out}}); err != nil {
			t.Fatal(err)
		}
	}
	const writing, idle, resumed, settled, unasked = 1, 2, 3, 4, 5
	d := open("first")
	for id := job.ID(writing); id <= settled; id++ {
		incur(d, id, "out")
	}
	incur(d, unasked)
	d.sync(func(owner string) bool { return owner == keyOf(writing).String() })
	incur(d, resumed, "out")
	d.settle(keyOf(settled).String())

	if owed, doubtful := open("first").of("s"); len(owed) != 3 || len(doubtful) != 0 {
		t.Errorf("in the same boot, %q are owed and %q in doubt", owed, doubtful)
	}
	d = open("second")
	incur(d, writing, "out")
	d.sync(func(string) bool { return false })
	_, doubtful := d.of("s")
	if slices.Sort(doubtful); !slices.Equal(doubtful, []string{keyOf(writing).String(), keyOf(resumed).String()}) || !d.has(keyOf(idle).String()) {
		t.Errorf("after a restart, %q are in doubt", doubtful)
	}
}
