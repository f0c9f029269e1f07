package jsonout

import (
	"math"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/job/metrics"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/route"
)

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
	Parent         *string             `json:"parent"`
	Submitted      time.Time           `json:"submitted_at"`
	Place          *int                `json:"place"`
	Start          *time.Time          `json:"estimated_start"`
	Notes          []string            `json:"notes"`
	ResultsWaiting bool                `json:"results_waiting"`
	Held           bool                `json:"held"`
	Ports          []int               `json:"ports"`
	Tasks          map[job.State]int64 `json:"tasks,omitempty"`
	Params         map[string]string   `json:"params,omitempty"`
	// Metrics is set only by `hecate jobs --metrics`. A value that is not finite is null.
	Metrics map[string]*float64 `json:"metrics,omitzero"`
	// Nodes is set, by rank, once a job with --nodes or --mpi has started.
	Nodes []string `json:"nodes,omitempty"`
}

// JobsOf returns the JSON form of a list of jobs.
func JobsOf(jobs []clientapi.Job, now time.Time) []Job {
	return Map(jobs, func(j clientapi.Job) Job { return JobOf(j, now) })
}

// JobOf returns the JSON form of a job. For a queued or running job, Wait or Work is the time so far.
func JobOf(j clientapi.Job, now time.Time) Job {
	elapsed, _ := j.Elapsed(now)
	switch j.State {
	case job.Queued:
		j.Wait = &elapsed
	case job.Running:
		j.Work = &elapsed
	default:
	}
	out := Job{
		Notes:          text.Strings(j.Notes),
		ResultsWaiting: j.ResultsWaiting,
		Held:           j.Held,
		Ports:          append([]int{}, j.OpenPorts()...),
		ID:             j.Ref.String(),
		Name:           j.Name,
		Type:           j.Type,
		State:          j.State,
		Node:           Known(j.Node),
		Nodes:          j.Gang.Nodes,
		Reason:         j.Reason,
		ExitCode:       j.ExitCode,
		Travel:         seconds(j.Travel),
		Wait:           seconds(j.Wait),
		Work:           seconds(j.Work),
		Attempt:        j.Attempt,
		Executor:       Known(j.Executor),
		Priority:       j.Priority,
		Account:        Known(j.Account),
		Submitted:      j.Submitted,
		Place:          Known(j.Place),
		Start:          Known(j.Start),
	}
	if parent, ok := j.Parent(); ok {
		out.Parent = new(parent.String())
	}
	if j.Tasks != nil {
		out.Tasks = j.Tasks.Counts
	}
	if j.Params != nil {
		out.Params = map[string]string{}
	}
	for _, param := range j.Params {
		out.Params[param.Name] = param.Value
	}
	return out
}

// Request is what a job asked for.
type Request struct {
	Name        string         `json:"name"`
	Command     string         `json:"command"`
	CPUs        int            `json:"cpus"`
	Memory      *int64         `json:"memory_bytes"`
	GPUs        int            `json:"gpus"`
	VRAM        *int64         `json:"vram_bytes"`
	TimeLimit   *float64       `json:"time_limit_s"`
	Needs       []string       `json:"needs"`
	Sensitive   bool           `json:"sensitive"`
	Workdir     *route.Workdir `json:"workdir"`
	ArraySize   *int64         `json:"array_size"`
	ArrayLimit  *int           `json:"array_limit"`
	Preemptible bool           `json:"preemptible"`
	Failover    *float64       `json:"failover_s"`
	Grace       float64        `json:"grace_s"`
	Idle        *float64       `json:"idle_s"`
	Stdin       bool           `json:"stdin"`
	Python      *string        `json:"python"`
	Container   *string        `json:"container"`
}

// RequestOf returns the JSON form of a job's request.
func RequestOf(r clientapi.Request) Request {
	o := r.Options
	return Request{
		Name:        r.Name,
		Command:     r.Command,
		CPUs:        o.Slots(),
		Memory:      Known(o.Memory),
		GPUs:        route.Job{Options: o}.Resources().Cards,
		VRAM:        Known(o.VRAM),
		TimeLimit:   seconds(Known(o.Time)),
		Needs:       Map(o.Needs, route.Need.String),
		Sensitive:   o.Sensitive,
		Workdir:     Known(o.Workdir),
		ArraySize:   Known(r.Tasks),
		ArrayLimit:  Known(r.Limit),
		Preemptible: o.Preemptible,
		Failover:    seconds(Known(o.Failover)),
		Grace:       o.Limits().GracePeriod().Seconds(),
		Idle:        seconds(Known(o.Idle)),
		Stdin:       o.Stdin,
		Python:      Known(r.Python),
		Container:   Known(o.Container),
	}
}

// Show is the output of `hecate show`: a job with its request, usage and files.
type Show struct {
	Job
	Request    Request     `json:"request"`
	Usage      Usage       `json:"usage"`
	Git        *Git        `json:"git"`
	Files      []Files     `json:"files"`
	Checkpoint *Checkpoint `json:"checkpoint"`
	// Directory is where the job runs on its node.
	Directory *string `json:"directory"`
	Gang
	// Cost is set if it has run on a paid node.
	Cost float64 `json:"cost,omitempty"`
}

// Checkpoint is the queue's copy of a job's checkpoint.
type Checkpoint struct {
	Dir     string    `json:"dir"`
	Bytes   int64     `json:"bytes"`
	Files   int       `json:"files"`
	Taken   time.Time `json:"taken_at"`
	Age     float64   `json:"age_s"`
	Attempt *int      `json:"attempt"`
	Node    *string   `json:"node"`
}

func checkpointOf(d clientapi.JobDetail, now time.Time) *Checkpoint {
	c := d.Checkpoint
	if c == nil {
		return nil
	}
	return &Checkpoint{
		Dir: d.Request.Checkpoint, Bytes: c.Bytes, Files: c.Files, Taken: c.Taken, Age: max(0, now.Sub(c.Taken).Seconds()),
		Attempt: Known(c.Attempt), Node: Known(c.Node),
	}
}

// GPUUse is what a job has done with its cards.
type GPUUse struct {
	Cards       []string `json:"cards"`
	Utilisation *float64 `json:"mean_utilisation"`
	PeakVRAM    *int64   `json:"peak_vram_bytes"`
}

func gpuUseOf(use *job.GPUUse) *GPUUse {
	if use == nil {
		return nil
	}
	out := &GPUUse{Cards: text.Strings(use.Cards), PeakVRAM: Known(use.PeakVRAM)}
	if busy, ok := use.Utilisation(); ok {
		out.Utilisation = &busy
	}
	return out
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
	Setup            *float64           `json:"setup_s"`
	GPU              *GPUUse            `json:"gpu"`
	Advice           []string           `json:"advice"`
}

// ShowOf returns the JSON form of a job's details.
func ShowOf(d clientapi.JobDetail, now time.Time) Show {
	return Show{
		Job:        JobOf(d.Job, now),
		Request:    RequestOf(d.Request),
		Usage:      usageOf(d),
		Git:        Known(Git(d.Request.Git)),
		Files:      Map(d.Files, FilesOf),
		Checkpoint: checkpointOf(d, now),
		Directory:  Known(d.Whereabouts.Dir),
		Gang:       gangOf(d),
		Cost:       d.Cost,
	}
}

func usageOf(d clientapi.JobDetail) Usage {
	out := Usage{Advice: text.Strings(describe.Advice(d)), Setup: seconds(Known(d.Setup)), GPU: gpuUseOf(d.GPU)}
	if d.Usage == nil {
		return out
	}
	if d.MeasuredIO {
		out.Read, out.Written = &d.Usage.Read, &d.Usage.Written
		out.Blocked = seconds(&d.Usage.Blocked)
	}
	if !d.Usage.Partial {
		out.CPU = seconds(&d.Usage.CPU)
		out.PeakRSS = Known(d.Usage.Memory)
		out.CPUEfficiency, out.MemoryEfficiency = describe.Efficiency(d)
		out.MemoryMethod = Known(d.Usage.Method)
	}
	return out
}

// MetricsOf returns the JSON form of a task's numbers.
func MetricsOf(values metrics.Values) map[string]*float64 {
	out := map[string]*float64{}
	for _, value := range values {
		out[value.Name] = nil
		if !math.IsNaN(value.Number) && !math.IsInf(value.Number, 0) {
			out[value.Name] = &value.Number
		}
	}
	return out
}
