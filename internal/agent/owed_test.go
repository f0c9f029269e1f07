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
	open := func(boot string) *owedSet {
		set, err := openOwedSet(dir, boot)
		if err != nil {
			t.Fatal(err)
		}
		return set
	}
	add := func(set *owedSet, id job.ID, out ...string) {
		if err := set.add(agentapi.Offer{Plan: workspace.Plan{Owner: keyOf(id).String(), Out: out}}); err != nil {
			t.Fatal(err)
		}
	}
	const writing, idle, resumed, settled, unasked = 1, 2, 3, 4, 5
	set := open("first")
	for id := job.ID(writing); id <= settled; id++ {
		add(set, id, "out")
	}
	add(set, unasked)
	set.sync(func(owner string) bool { return owner == keyOf(writing).String() })
	add(set, resumed, "out")
	set.settle(keyOf(settled).String())

	if owed, doubtful := open("first").list("s"); len(owed) != 3 || len(doubtful) != 0 {
		t.Errorf("in the same boot, %q are owed and %q in doubt", owed, doubtful)
	}
	set = open("second")
	add(set, writing, "out")
	set.sync(func(string) bool { return false })
	_, doubtful := set.list("s")
	slices.Sort(doubtful)
	want := []string{keyOf(writing).String(), keyOf(resumed).String()}
	if !slices.Equal(doubtful, want) || !set.has(keyOf(idle).String()) {
		t.Errorf("after a restart, %q are in doubt", doubtful)
	}
}
