package cli

import (
	"time"

	"hecate/internal/api"
	"hecate/internal/describe"
	"hecate/internal/job"
	"hecate/internal/text"
	"hecate/profile"
	"hecate/route"
	"hecate/tiering"
)

// Scripts rely on the names in this file: add to them, and change none. What is
// unknown is null, and a list is never null.

type nodeJSON struct {
	Name      string           `json:"name"`
	ID        *string          `json:"id"`
	State     api.NodeState    `json:"state"`
	Reason    string           `json:"reason"`
	Local     bool             `json:"local"`
	Address   *string          `json:"address"`
	Version   *string          `json:"version"`
	Tier      *tiering.Tier    `json:"tier"`
	Score     *float64         `json:"score"`
	Tags      []string         `json:"tags"`
	Executors []string         `json:"executors"`
	Sensitive bool             `json:"sensitive"`
	Slots     *int             `json:"slots"`
	SlotsUsed int              `json:"slots_used"`
	Load      loadJSON         `json:"load"`
	GPUs      []gpuJSON        `json:"gpus"`
	Profile   *profile.Profile `json:"profile"`
	Slowdown  *string          `json:"slowdown"`
}

type loadJSON struct {
	CPU        *float64 `json:"cpu"`
	Memory     *float64 `json:"memory"`
	Contention *float64 `json:"contention"`
	Effective  *float64 `json:"effective"`
}

type gpuJSON struct {
	UUID        string           `json:"uuid"`
	Name        string           `json:"name"`
	VRAM        *int64           `json:"vram_bytes"`
	Used        *int64           `json:"used_bytes"`
	Utilization *float64         `json:"utilization"`
	Celsius     *float64         `json:"temperature_c"`
	Throttles   []string         `json:"throttle_reasons"`
	Processes   []gpuProcessJSON `json:"processes"`
}

type gpuProcessJSON struct {
	PID    int     `json:"pid"`
	Name   *string `json:"name"`
	Memory *int64  `json:"memory_bytes"`
	Own    bool    `json:"hecate"`
}

func nodeToJSON(n api.NodeDetail) nodeJSON {
	out := nodeJSON{
		Name: n.Name, ID: known(n.ID), State: n.State, Reason: n.Note(time.Now()), Local: n.Local, Address: known(n.Address),
		Version: known(n.Version), Tier: known(n.Tier), Score: n.Score, Tags: text.Strings(n.Tags), Executors: text.Strings(n.Executors),
		Sensitive: n.Sensitive, Slots: n.Slots, SlotsUsed: n.SlotsUsed, Profile: n.Profile, Slowdown: known(n.Slowdown),
		Load: loadJSON{n.Load.CPU, n.Load.Memory, n.Load.Contention, n.Load.Effective},
	}
	out.GPUs = convert(n.Cards(), func(card profile.GPU) gpuJSON {
		return gpuJSON{
			card.UUID, card.Name, known(card.Total), card.Used, card.Utilisation, card.Celsius, text.Strings(card.Throttles),
			convert(card.Processes, func(p profile.GPUProcess) gpuProcessJSON {
				return gpuProcessJSON{p.PID, known(p.Name), known(p.Memory), p.Own}
			}),
		}
	})
	return out
}

type jobJSON struct {
	ID        string              `json:"id"`
	Name      string              `json:"name"`
	Type      string              `json:"type"`
	State     job.State           `json:"state"`
	Node      *string             `json:"node"`
	Reason    string              `json:"reason"`
	ExitCode  *int                `json:"exit_code"`
	Travel    *float64            `json:"travel_s"`
	Wait      *float64            `json:"wait_s"`
	Work      *float64            `json:"work_s"`
	Attempt   int                 `json:"attempt"`
	Executor  *route.Executor     `json:"executor"`
	Priority  int                 `json:"priority"`
	Account   *string             `json:"account"`
	Submitted time.Time           `json:"submitted_at"`
	Place     *int                `json:"place"`
	Start     *time.Time          `json:"estimated_start"`
	Notes     []string            `json:"notes"`
	Tasks     map[job.State]int64 `json:"tasks,omitempty"`
}

func jobToJSON(j api.Job) jobJSON {
	switch elapsed := time.Since(j.Since); j.State {
	case job.Queued:
		j.Wait = &elapsed
	case job.Running:
		j.Work = &elapsed
	default:
	}
	out := jobJSON{
		Notes: text.Strings(j.Notes),
		ID:    j.Ref.String(), Name: j.Name, Type: j.Type, State: j.State, Node: known(j.Node), Reason: j.Reason, ExitCode: j.ExitCode,
		Travel: seconds(j.Travel), Wait: seconds(j.Wait), Work: seconds(j.Work), Attempt: j.Attempt, Executor: known(j.Executor),
		Priority: j.Priority, Account: known(j.Account), Submitted: j.Submitted, Place: known(j.Place), Start: known(j.Start),
	}
	if j.Tasks != nil {
		out.Tasks = j.Tasks.Counts
	}
	return out
}

type requestJSON struct {
	Name       string         `json:"name"`
	Command    string         `json:"command"`
	CPUs       int            `json:"cpus"`
	Memory     *int64         `json:"memory_bytes"`
	GPUs       int            `json:"gpus"`
	VRAM       *int64         `json:"vram_bytes"`
	TimeLimit  *float64       `json:"time_limit_s"`
	Needs      []string       `json:"needs"`
	Sensitive  bool           `json:"sensitive"`
	Workdir    *route.Workdir `json:"workdir"`
	ArraySize  *int64         `json:"array_size"`
	ArrayLimit *int           `json:"array_limit"`
}

func requestToJSON(r api.Request) requestJSON {
	o := r.Options
	return requestJSON{
		Name: r.Name, Command: r.Command, CPUs: o.Slots(), Memory: known(o.Memory), GPUs: route.Job{Options: o}.Resources().Cards,
		VRAM: known(o.VRAM), TimeLimit: seconds(known(o.Time)), Needs: convert(o.Needs, route.Need.String), Sensitive: o.Sensitive,
		Workdir: known(o.Workdir), ArraySize: known(r.Tasks), ArrayLimit: known(r.Limit),
	}
}

type showJSON struct {
	jobJSON
	Request requestJSON `json:"request"`
	Usage   usageJSON   `json:"usage"`
}

type usageJSON struct {
	CPU              *float64 `json:"cpu_s"`
	PeakRSS          *int64   `json:"peak_rss_bytes"`
	CPUEfficiency    *float64 `json:"cpu_efficiency"`
	MemoryEfficiency *float64 `json:"memory_efficiency"`
	Read             *int64   `json:"read_bytes"`
	Written          *int64   `json:"written_bytes"`
	Blocked          *float64 `json:"io_wait_s"`
	Advice           []string `json:"advice"`
}

func showToJSON(d api.JobDetail) showJSON {
	out := showJSON{jobJSON: jobToJSON(d.Job), Request: requestToJSON(d.Request)}
	if out.Usage.Advice = text.Strings(describe.Advice(d)); d.Usage != nil && d.MeasuredIO {
		out.Usage.Read, out.Usage.Written, out.Usage.Blocked = &d.Usage.Read, &d.Usage.Written, seconds(&d.Usage.Blocked)
	}
	if d.Usage != nil {
		out.Usage.CPU, out.Usage.PeakRSS = seconds(&d.Usage.CPU), known(d.Usage.Memory)
		out.Usage.CPUEfficiency, out.Usage.MemoryEfficiency = describe.Efficiency(d)
	}
	return out
}

type decisionJSON struct {
	Action   route.Action  `json:"action"`
	Basis    route.Basis   `json:"basis"`
	Node     *string       `json:"node"`
	Line     string        `json:"line"`
	History  *string       `json:"history"`
	Request  requestJSON   `json:"request"`
	Verdicts []verdictJSON `json:"verdicts"`
}

type verdictJSON struct {
	Node   string     `json:"node"`
	Code   route.Code `json:"code"`
	Step   route.Step `json:"step"`
	Detail string     `json:"detail"`
}

func decisionToJSON(d *route.Decision, r api.Request) decisionJSON {
	out := decisionJSON{
		Action: d.Action, Basis: d.Basis, Line: d.Line(), History: known(d.Undecided), Request: requestToJSON(r),
		Verdicts: convert(d.Verdicts, func(v route.Verdict) verdictJSON { return verdictJSON{v.Node, v.Code, v.Step, v.Detail} }),
	}
	if d.Action == route.Run { // a queued job is tied to no node
		out.Node = &d.Node
	}
	return out
}

// receiptJSON is a job, with the line of its decision.
type receiptJSON struct {
	jobJSON
	Action route.Action `json:"action"`
	Line   string       `json:"line"`
}

// refusalJSON is a submission that was turned away for now.
type refusalJSON struct {
	Error      string  `json:"error"`
	RetryAfter float64 `json:"retry_after_s"`
}

type tierJSON struct {
	NodeID string       `json:"node_id"`
	Score  float64      `json:"score"`
	Tier   tiering.Tier `json:"tier"`
}

// known returns nil for the zero value.
func known[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func seconds(d *time.Duration) *float64 {
	if d == nil {
		return nil
	}
	return new(d.Round(time.Microsecond).Seconds())
}
