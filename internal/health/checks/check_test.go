package checks_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/health/checks"
)

func TestScenarios(t *testing.T) {
	for _, check := range checks.All {
		for _, s := range scenarios[check.Code] {
			t.Run(string(check.Code), func(t *testing.T) {
				result := runRepeatedly(check, newMachine(t, s.edits...).evaluation(), max(1, s.runs), s.change)
				if got := headline(result); !strings.HasPrefix(got, s.headline) {
					t.Fatalf("with %q:\ngot  %s\nwant %s", s.edits, got, s.headline)
				}
				for i, want := range s.evidence {
					if got := result.Symptoms[0].Evidence; i >= len(got) || !strings.HasPrefix(got[i], want) {
						t.Errorf("with %q, line %d of the evidence:\ngot  %q\nwant %q", s.edits, i+1, got, want)
					}
				}
				for _, symptom := range result.Symptoms {
					expectComplete(t, symptom)
				}
			})
		}
	}
}

// nodePronoun matches a summary that would read wrongly in a finding that several nodes share.
var nodePronoun = regexp.MustCompile(`^its? `)

func expectComplete(t *testing.T, s checks.Symptom) {
	t.Helper()
	if len(s.Evidence) == 0 || s.Cause == "" || s.Next == "" {
		t.Errorf("evidence, cause or next step is missing from %+v", s)
	}
	if nodePronoun.MatchString(s.Summary) {
		t.Errorf("the summary %q refers to a single node", s.Summary)
	}
}

// The fixture's counters are high from past problems, but none of them is rising abnormally.
func TestEveryCheckRunsAndIsQuietOnAHealthyBusyMachine(t *testing.T) {
	jobComputes := func(e *checks.Evaluation) { e.Now.Jobs[0].CPU += time.Second }
	for _, c := range checks.All {
		if got := headline(runRepeatedly(c, newMachine(t).evaluation(), 20, jobComputes)); got != quiet {
			t.Errorf("%s: %s", c.Code, got)
		}
	}
}

func TestEventsClearAfterFifteenMinutes(t *testing.T) {
	check := checks.Find("oom-kills")
	e := newMachine(t, "|17} => |18}").evaluation()
	runRepeatedly(check, e, 1, nil)
	e.Before = e.Now
	if got := headline(runRepeatedly(check, e, 170, nil)); !strings.HasPrefix(got, "warning") {
		t.Errorf("after 14 minutes: %s", got)
	}
	if got := headline(runRepeatedly(check, e, 20, nil)); got != quiet {
		t.Errorf("after 16 minutes: %s", got)
	}
}

func TestEveryCheckHasAScenarioThatFires(t *testing.T) {
	fires := func(s scenario) bool { return s.headline != quiet && !strings.HasPrefix(s.headline, "unchecked") }
	for _, code := range checks.Codes() {
		if !slices.ContainsFunc(scenarios[code], fires) {
			t.Errorf("no scenario makes %s fire", code)
		}
	}
	if len(scenarios) != len(checks.All) {
		t.Errorf("there are scenarios for %d codes, but %d checks", len(scenarios), len(checks.All))
	}
}

func TestRunbookHasOneEntryForEachCheckInOrder(t *testing.T) {
	runbook, err := os.ReadFile("../../../docs/runbook.md")
	must(t, err)
	var entries []checks.Code
	for line := range strings.Lines(string(runbook)) {
		if code, ok := strings.CutPrefix(line, "### "); ok {
			entries = append(entries, checks.Code(strings.TrimSpace(code)))
		}
	}
	if !slices.Equal(entries, checks.Codes()) {
		t.Errorf("the runbook has\n%v\nbut the checks are\n%v", entries, checks.Codes())
	}
}

// If findings hid each other in a cycle, none of them would be shown.
func TestHidesHasNoCycleOrUnknownCode(t *testing.T) {
	var visit func(path []checks.Code)
	visit = func(path []checks.Code) {
		for _, code := range checks.Find(path[len(path)-1]).Hides {
			if code == "*" {
				continue
			}
			if checks.Find(code) == nil || slices.Contains(path, code) {
				t.Fatalf("%v hides %s", path, code)
			}
			visit(append(slices.Clip(path), code))
		}
	}
	for _, code := range checks.Codes() {
		visit([]checks.Code{code})
	}
}
