package findings

import (
	"fmt"
	"testing"

	"hecate/internal/health/checks"
	"hecate/internal/job"
)

func TestReportSaysWhatWasNotCheckedAndWhy(t *testing.T) {
	h := newHarness(t, "cluster", "down", "healthy", "silent")
	h.node("cluster").Cluster = true
	h.disconnect("down")
	h.node("silent").Up = false
	h.run(step)

	report := h.Report(Query{})
	expectList(t, "checked nodes", report.Checked, []string{"cluster", "healthy"})
	expectList(t, "unknown nodes", report.Unknown, []string{"silent"})
	skipped := map[string]string{}
	for _, u := range report.Unchecked {
		skipped[u.Reason] = fmt.Sprint(u.Codes, u.Nodes)
	}
	for reason, want := range map[string]string{
		"it is down":                  "[] [down]",
		"it has sent no readings yet": "[] [silent]",
		"it has no GPU":               "[gpu-throttled gpu-errors] [healthy]",
	} {
		if got := skipped[reason]; got != want {
			t.Errorf("%s: got %s, want %s", reason, got, want)
		}
	}
}

func TestNodeWithStaleReadingsIsNotChecked(t *testing.T) {
	h := newHarness(t, "a")
	if !h.Checked("a") {
		t.Error("a node with fresh readings is not checked")
	}
	h.swarm.Now = h.swarm.Now.Add(staleAfter)
	h.review()
	if h.Checked("a") {
		t.Error("a node with stale readings is checked")
	}
}

func TestQueryForAJob(t *testing.T) {
	about := func(id job.ID) Finding {
		return Finding{Symptom: checks.Symptom{Job: new(id.Ref())}, Nodes: []string{"a"}}
	}
	wholeNode := Finding{Nodes: []string{"a"}}
	for name, c := range map[string]struct {
		finding Finding
		nodes   []string
		want    bool
	}{
		"that job":                 {about(7), nil, true},
		"another job":              {about(8), []string{"a"}, false},
		"a node that is not named": {wholeNode, nil, false},
		"the named node":           {wholeNode, []string{"a"}, true},
	} {
		if got := (Query{Job: 7, Nodes: c.nodes}).matches(c.finding, noon); got != c.want {
			t.Errorf("a finding about %s: got %t, want %t", name, got, c.want)
		}
	}
}
