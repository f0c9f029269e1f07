package jsonout

import (
	"hecate/internal/capacity"
)

// Ramp is the output of `hecate loadtest`. Knee is the highest rate that met the SLO, or null if none did. Passed is
// set if a rate above the knee was tried.
type Ramp struct {
	SLO    float64  `json:"slo_s"`
	Length float64  `json:"step_s"`
	Steps  []Step   `json:"steps"`
	Knee   *float64 `json:"knee_rate"`
	Passed bool     `json:"knee_passed"`
	Plan   *float64 `json:"plan_rate"`
	Cut    bool     `json:"interrupted"`
}

// Step is one step of a Ramp.
type Step struct {
	Offered    float64 `json:"offered_rate"`
	Achieved   float64 `json:"achieved_rate"`
	Throughput float64 `json:"throughput"`
	Goodput    float64 `json:"goodput"`
	Latency
	Sent       int64 `json:"sent"`
	Good       int64 `json:"good"`
	Failed     int64 `json:"failed"`
	Refused    int64 `json:"refused"`
	Expired    int64 `json:"expired"`
	Unfinished int64 `json:"unfinished"`
	Met        bool  `json:"met_slo"`
}

// RampOf returns the JSON form of a load test.
func RampOf(r capacity.LoadTest) Ramp {
	knee, passed := r.Knee()
	return Ramp{
		SLO:    r.SLO.Seconds(),
		Length: r.Length.Seconds(),
		Steps:  Map(r.Done(), stepOf),
		Knee:   Known(knee),
		Passed: passed,
		Plan:   Known(knee * r.Target),
		Cut:    r.Interrupted(),
	}
}

func stepOf(s capacity.Step) Step {
	return Step{
		Offered:    s.Offered,
		Achieved:   s.Achieved(),
		Throughput: s.Throughput(),
		Goodput:    s.Goodput(),
		Latency:    latencyOf(s.Latency),
		Sent:       s.Sent,
		Good:       s.Good,
		Failed:     s.Failed,
		Refused:    s.Refused,
		Expired:    s.Expired,
		Unfinished: s.Unfinished,
		Met:        s.Met(),
	}
}
