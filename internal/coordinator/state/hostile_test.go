package state_test

import (
	"bytes"
	"cmp"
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
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
)

// scramble fills a value with what a liar might send.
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

// Whatever one node reports, the coordinator goes on, can save its state, and can show it.
func TestNoReportBreaksTheSwarm(t *testing.T) {
	r, random := newRig(t, "", "honest", "liar"), rand.New(rand.NewPCG(1, 2))
	for round, believed := 0, 0; believed < 200; round++ {
		var report agentapi.Report
		scramble(reflect.ValueOf(&report).Elem(), random, 0)
		if report.Vitals != nil { // or it would be set against no other
			honest := r.agents["liar"].read(r.now, time.Second)
			report.Vitals.Boot, report.Vitals.Uptime, report.Vitals.Probes = honest.Boot, honest.Uptime, honest.Probes
		}
		for key := range r.agents["liar"].attempts {
			if len(report.Statuses) > 0 {
				report.Statuses[0].Key, report.Statuses[0].Phase = key, []job.Phase{job.Finished, job.Started, job.Declined, job.Staging}[round%4]
			}
		}
		var frame bytes.Buffer
		if err := wire.Write(&frame, report); err != nil {
			t.Fatal(err)
		}
		if report, err := wire.Read[agentapi.Report](&frame); err == nil && report.Check(0) == nil {
			believed++
			r.Report("liar", report)
			r.submit("prefer=liar time=1m")
			r.now = r.now.Add(time.Second)
			r.Advance(r.now)
			r.settle()
			showAll(t, r)
		}
		if round%50 == 0 {
			r.restart()
			r.connect("honest", "liar", "desk")
		}
	}
}

func showAll(t *testing.T, r *rig) {
	n, _ := r.Views.NodeDetail("liar")
	report, _ := r.Health.Triage(findings.Query{})
	refs, _ := r.Views.Listed(clientapi.JobQuery{})
	detail, _ := r.Views.JobDetail(refs[0])
	rows := r.Views.AppendRows(nil, refs[max(0, len(refs)-5):], nil)
	if err := cmp.Or(
		wire.Write(io.Discard, n), wire.Write(io.Discard, report), json.NewEncoder(io.Discard).Encode(jsonout.NodeOf(n)),
		json.NewEncoder(io.Discard).Encode(jsonout.ShowOf(detail)), json.NewEncoder(io.Discard).Encode(jsonout.Map(rows, jsonout.JobOf)),
	); err != nil || r.Overview().StoreError != "" {
		t.Fatalf("%v %s", err, r.Overview().StoreError)
	}
	if len(describe.Profile(n.Profile)) == 0 || len(describe.Job(detail, r.now)) == 0 || describe.Incident(report, r.now) == "" {
		t.Fatal("there is nothing to show")
	}
}
