package jsonout

import (
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// Decision says where a job runs, or why it does not.
type Decision struct {
	Action   route.Action `json:"action"`
	Basis    route.Basis  `json:"basis"`
	Node     *string      `json:"node"`
	Line     string       `json:"line"`
	History  *string      `json:"history"`
	Request  Request      `json:"request"`
	Verdicts []Verdict    `json:"verdicts"`
}

// Verdict is routing's result for one node.
type Verdict struct {
	Node   string     `json:"node"`
	Code   route.Code `json:"code"`
	Step   route.Step `json:"step"`
	Detail string     `json:"detail"`
}

// DecisionOf returns the JSON form of the routing decision for a request.
func DecisionOf(d *route.Decision, r clientapi.Request) Decision {
	out := Decision{
		Action:   d.Action,
		Basis:    d.Basis,
		Line:     d.Line(),
		History:  Known(d.Undecided),
		Request:  RequestOf(r),
		Verdicts: Map(d.Verdicts, func(v route.Verdict) Verdict { return Verdict{v.Node, v.Code, v.Step, v.Detail} }),
	}
	if d.Action == route.Run { // a queued job is not assigned to any node yet
		out.Node = &d.Node
	}
	return out
}

// Receipt is a submitted job, with its decision line.
type Receipt struct {
	Job
	Action route.Action `json:"action"`
	Line   string       `json:"line"`
}

// Refusal is a submission that was refused, but may be tried again later.
type Refusal struct {
	Error      string  `json:"error"`
	RetryAfter float64 `json:"retry_after_s"`
}
