// Package jsonout is the JSON that hecate prints. Scripts rely on its names: add
// to them, and change none. What is unknown is null, and a list is never null.
package jsonout

import (
	"cmp"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
	"hecate/profile"
	"hecate/route"
	"hecate/tiering"
)

// Node is a row of `hecate nodes`.
type Node struct {
	Name       string              `json:"name"`
	ID         *string             `json:"id"`
	State      clientapi.NodeState `json:"state"`
	Reason     string              `json:"reason"`
	Local      bool                `json:"local"`
	Address    *string             `json:"address"`
	Version    *string             `json:"version"`
	Tier       *tiering.Tier       `json:"tier"`
	Score      *float64            `json:"score"`
	Tags       []string            `json:"tags"`
	Executors  []string            `json:"executors"`
	Sensitive  bool                `json:"sensitive"`
	Slots      *int                `json:"slots"`
	SlotsUsed  int                 `json:"slots_used"`
	Load       Load                `json:"load"`
	GPUs       []GPU               `json:"gpus"`
	Profile    *profile.Profile    `json:"profile"`
	Slowdown   *string             `json:"slowdown"`
	Partitions []Partition         `json:"partitions"`
}

// Partition counts the cores of one of a cluster's.
type Partition struct {
	Name      string `json:"name"`
	Up        bool   `json:"up"`
	Idle      int    `json:"idle_cores"`
	Allocated int    `json:"allocated_cores"`
	Other     int    `json:"unavailable_cores"`
	GPUs      int    `json:"gpus"`
}

// Load is fractions of 1.
type Load struct {
	CPU        *float64 `json:"cpu"`
	Memory     *float64 `json:"memory"`
	Contention *float64 `json:"contention"`
	Effective  *float64 `json:"effective"`
}

// GPU is one card.
type GPU struct {
	UUID        string       `json:"uuid"`
	Name        string       `json:"name"`
	VRAM        *int64       `json:"vram_bytes"`
	Used        *int64       `json:"used_bytes"`
	Utilization *float64     `json:"utilization"`
	Celsius     *float64     `json:"temperature_c"`
	Throttles   []string     `json:"throttle_reasons"`
	Processes   []GPUProcess `json:"processes"`
	// Kind is null for an ordinary card.
	Kind *string `json:"kind"`
}

// GPUProcess is a process on a card.
type GPUProcess struct {
	PID    int     `json:"pid"`
	Name   *string `json:"name"`
	Memory *int64  `json:"memory_bytes"`
	Own    bool    `json:"hecate"`
}

// NodeOf converts one.
func NodeOf(n clientapi.NodeDetail) Node {
	out := Node{
		Name: n.Name, ID: Known(n.ID), State: n.State, Reason: n.Note(time.Now()), Local: n.Local, Address: Known(n.Address),
		Version: Known(n.Version), Tier: Known(n.Tier), Score: n.Score, Tags: text.Strings(n.Tags), Executors: text.Strings(n.Executors),
		Sensitive: n.Sensitive, Slots: n.Slots, SlotsUsed: n.SlotsUsed, Profile: n.Profile, Slowdown: Known(n.Slowdown),
		Load: Load{n.Load.CPU, n.Load.Memory, n.Load.Contention, n.Load.Effective},
	}
	out.Partitions = Map(cmp.Or(n.Cluster, &slurm.Cluster{}).Partitions, func(p slurm.Partition) Partition {
		return Partition{p.Name, p.Up, p.Idle, p.Allocated, p.Other, p.GPUs}
	})
	out.GPUs = Map(n.Cards(), func(card profile.GPU) GPU {
		return GPU{
			card.UUID, card.Name, Known(card.Total), card.Used, card.Utilisation, card.Celsius, text.Strings(card.Throttles),
			Map(card.Processes, func(p profile.GPUProcess) GPUProcess {
				return GPUProcess{p.PID, Known(p.Name), Known(p.Memory), p.Own}
			}),
			Known(string(card.Kind)),
		}
	})
	return out
}

// Job is a row of `hecate jobs`.
type Job struct {
	ID             string              `json:"id"`
	Name           string              `json:"name"`
	Type           string              `json:"type"`
	State          job.State           `json:"state"`
	Node           *string             `json:"node"`
	Reason         string              `json:"reason"`
	ExitCode       *int                `json:"exit_code"`
	Travel         *float64            `json:"travel_s"`
	Wait           *float64            `json:"wait_s"`
	Work           *float64            `json:"work_s"`
	Attempt        int                 `json:"attempt"`
	Executor       *route.Executor     `json:"executor"`
	Priority       int                 `json:"priority"`
	Account        *string             `json:"account"`
	Submitted      time.Time           `json:"submitted_at"`
	Place          *int                `json:"place"`
	Start          *time.Time          `json:"estimated_start"`
	Notes          []string            `json:"notes"`
	ResultsWaiting bool                `json:"results_waiting"`
	Tasks          map[job.State]int64 `json:"tasks,omitempty"`
}

// JobOf converts one.
func JobOf(j clientapi.Job) Job {
	switch elapsed := time.Since(j.Since); j.State {
	case job.Queued:
		j.Wait = &elapsed
	case job.Running:
		j.Work = &elapsed
	default:
	}
	out := Job{
		Notes: text.Strings(j.Notes), ResultsWaiting: j.ResultsWaiting,
		ID: j.Ref.String(), Name: j.Name, Type: j.Type, State: j.State, Node: Known(j.Node), Reason: j.Reason, ExitCode: j.ExitCode,
		Travel: seconds(j.Travel), Wait: seconds(j.Wait), Work: seconds(j.Work), Attempt: j.Attempt, Executor: Known(j.Executor),
		Priority: j.Priority, Account: Known(j.Account), Submitted: j.Submitted, Place: Known(j.Place), Start: Known(j.Start),
	}
	if j.Tasks != nil {
		out.Tasks = j.Tasks.Counts
	}
	return out
}

// Request is what a job asked for.
type Request struct {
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

// RequestOf converts one.
func RequestOf(r clientapi.Request) Request {
	o := r.Options
	return Request{
		Name: r.Name, Command: r.Command, CPUs: o.Slots(), Memory: Known(o.Memory), GPUs: route.Job{Options: o}.Resources().Cards,
		VRAM: Known(o.VRAM), TimeLimit: seconds(Known(o.Time)), Needs: Map(o.Needs, route.Need.String), Sensitive: o.Sensitive,
		Workdir: Known(o.Workdir), ArraySize: Known(r.Tasks), ArrayLimit: Known(r.Limit),
	}
}

// Show is a job with its request and its usage.
type Show struct {
	Job
	Request Request `json:"request"`
	Usage   Usage   `json:"usage"`
	Git     *Git    `json:"git"`
	Files   []Files `json:"files"`
}

// Usage is what a job has used.
type Usage struct {
	CPU              *float64           `json:"cpu_s"`
	PeakRSS          *int64             `json:"peak_rss_bytes"`
	CPUEfficiency    *float64           `json:"cpu_efficiency"`
	MemoryEfficiency *float64           `json:"memory_efficiency"`
	MemoryMethod     *exec.MemoryMethod `json:"memory_method"`
	Read             *int64             `json:"read_bytes"`
	Written          *int64             `json:"written_bytes"`
	Blocked          *float64           `json:"io_wait_s"`
	Advice           []string           `json:"advice"`
}

// ShowOf converts one.
func ShowOf(d clientapi.JobDetail) Show {
	out := Show{Job: JobOf(d.Job), Request: RequestOf(d.Request), Git: Known(Git(d.Request.Git)), Files: Map(d.Files, FilesOf)}
	if out.Usage.Advice = text.Strings(describe.Advice(d)); d.Usage != nil && d.MeasuredIO {
		out.Usage.Read, out.Usage.Written, out.Usage.Blocked = &d.Usage.Read, &d.Usage.Written, seconds(&d.Usage.Blocked)
	}
	if d.Usage != nil && !d.Usage.Partial {
		out.Usage.CPU, out.Usage.PeakRSS = seconds(&d.Usage.CPU), Known(d.Usage.Memory)
		out.Usage.CPUEfficiency, out.Usage.MemoryEfficiency = describe.Efficiency(d)
		out.Usage.MemoryMethod = Known(d.Usage.Method)
	}
	return out
}

// Decision is where a job runs, or why it does not.
type Decision struct {
	Action   route.Action `json:"action"`
	Basis    route.Basis  `json:"basis"`
	Node     *string      `json:"node"`
	Line     string       `json:"line"`
	History  *string      `json:"history"`
	Request  Request      `json:"request"`
	Verdicts []Verdict    `json:"verdicts"`
}

// Verdict is what routing made of one node.
type Verdict struct {
	Node   string     `json:"node"`
	Code   route.Code `json:"code"`
	Step   route.Step `json:"step"`
	Detail string     `json:"detail"`
}

// DecisionOf converts one.
func DecisionOf(d *route.Decision, r clientapi.Request) Decision {
	out := Decision{
		Action: d.Action, Basis: d.Basis, Line: d.Line(), History: Known(d.Undecided), Request: RequestOf(r),
		Verdicts: Map(d.Verdicts, func(v route.Verdict) Verdict { return Verdict{v.Node, v.Code, v.Step, v.Detail} }),
	}
	if d.Action == route.Run { // a queued job is tied to no node
		out.Node = &d.Node
	}
	return out
}

// Receipt is a job, with the line of its decision.
type Receipt struct {
	Job
	Action route.Action `json:"action"`
	Line   string       `json:"line"`
}

// Refusal is a submission that was turned away for now.
type Refusal struct {
	Error      string  `json:"error"`
	RetryAfter float64 `json:"retry_after_s"`
}

// Tier is a row of `hecate tiers`.
type Tier struct {
	NodeID string       `json:"node_id"`
	Score  float64      `json:"score"`
	Tier   tiering.Tier `json:"tier"`
}

// Known returns nil for the zero value.
func Known[T comparable](value T) *T {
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

// Map converts a list. The result is never nil, so that it is [] in JSON.
func Map[From, To any](all []From, one func(From) To) []To {
	converted := make([]To, len(all))
	for i, item := range all {
		converted[i] = one(item)
	}
	return converted
}
