package state_test

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
)

// scramble fills a value with random content, favouring extreme numbers and awkward strings.
func scramble(v reflect.Value, random *rand.Rand, depth int) {
	pick := random.IntN(8)
	switch {
	case !v.CanSet() || depth > 8:
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			scramble(field, random, depth+1)
		}
	case v.Kind() == reflect.Pointer && pick > 1:
		v.Set(reflect.New(v.Type().Elem()))
		scramble(v.Elem(), random, depth+1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), pick%3, 2))
		for i := range v.Len() {
			scramble(v.Index(i), random, depth+1)
		}
	case v.Kind() == reflect.Bool:
		v.SetBool(pick%2 == 0)
	case v.CanInt():
		v.SetInt([]int64{0, 1, 2, 3, 1000, -1, math.MaxInt64, math.MinInt64}[pick])
	case v.CanUint():
		v.SetUint([]uint64{0, 1, 1000, math.MaxUint64}[pick/2])
	case v.CanFloat():
		v.SetFloat([]float64{0, 0.5, 1, 1000, -1, 1e-30, 1e30, -1e30}[pick])
	case v.Kind() == reflect.String:
		v.SetString([]string{"", "x", "\x1b[2J", "../..", "ssh", "slurm", "cuda", "linux"}[pick])
	}
}

// randomReport returns a scrambled report from an agent. It keeps enough real values to be acted on.
func randomReport(r *rig, a *agent, random *rand.Rand, phase job.Phase) (report agentapi.Report) {
	scramble(reflect.ValueOf(&report).Elem(), random, 0)
	if v := report.Vitals; v != nil { // a reading is compared only with an earlier one from the same boot
		honest := a.readVitals(r.now, time.Second)
		v.Boot, v.Uptime, v.Probes = honest.Boot, honest.Uptime, honest.Probes
	}
	for key := range a.attempts {
		if len(report.Statuses) > 0 {
			report.Statuses[0].Key, report.Statuses[0].Phase = key, phase
		}
	}
	return report
}

// Whatever one node reports, the coordinator keeps running, and can still save and show its state.
func TestNoReportBreaksTheSwarm(t *testing.T) {
	t.Parallel()
	r, random := newRig(t, "", "honest", "liar"), rand.New(rand.NewPCG(1, 2))
	phases := []job.Phase{job.Finished, job.Started, job.Declined, job.Staging}
	for round, accepted := 0, 0; accepted < 200; round++ {
		var frame bytes.Buffer
		r.must(wire.Write(&frame, randomReport(r, r.agents["liar"], random, phases[round%len(phases)])))
		if report, err := wire.Read[agentapi.Report](&frame); err == nil && report.Check(0) == nil {
			accepted++
			r.Report("liar", report)
			r.submit("prefer=liar time=1m")
			r.now = r.now.Add(time.Second)
			r.Advance(r.now)
			r.settle()
			r.expectAllViewsRender()
		}
		if round%50 == 0 {
			r.restart()
			r.connect("honest", "liar", "desk")
		}
	}
}

// expectAllViewsRender encodes and describes the node "liar", the findings and the latest jobs.
func (r *rig) expectAllViewsRender() {
	n, _ := r.Views.NodeDetail("liar")
	report, _ := r.Health.Triage(findings.Query{})
	rows := r.allRows(r.State)
	detail, _ := r.Views.JobDetail(rows[0].Ref)
	rows = rows[max(0, len(rows)-5):]

	r.must(wire.Write(io.Discard, n))
	r.must(wire.Write(io.Discard, report))
	encoder := json.NewEncoder(io.Discard)
	r.must(encoder.Encode(jsonout.NodeOf(n, r.now)))
	r.must(encoder.Encode(jsonout.ShowOf(detail, r.now)))
	r.must(encoder.Encode(jsonout.JobsOf(rows, r.now)))
	if problem := r.Overview().StoreError; problem != "" {
		r.t.Fatal(problem)
	}
	if len(describe.Profile(n.Profile)) == 0 || len(describe.Job(detail, r.now)) == 0 ||
		describe.Incident(report, r.now) == "" {
		r.t.Fatal("a description is empty")
	}
}
