package clientapi

import (
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/wire"
)

// The calls behind Slurm's commands.
const (
	// Records sends the matching jobs and tasks in batches, in no fixed order.
	Records = wire.Method[RecordQuery, []Record]("records")
	// Control acts on one job or task, and not on its descendants.
	Control = wire.Method[ControlRequest, wire.None]("control")
	// Machines lists the nodes that can run jobs.
	Machines = wire.Method[wire.None, []Machine]("machines")
)

// RecordQuery selects jobs and tasks.
type RecordQuery struct {
	// Refs, unless it is empty, selects only these. An unknown one is left out.
	Refs []job.Ref `cbor:"Refs,omitempty"`
	// Names, unless it is empty, selects only the jobs with these names.
	Names []string `cbor:"Names,omitempty"`
	// Ended also selects what has ended within this time. Otherwise only what waits, runs or is being killed is selected.
	Ended time.Duration `cbor:"Ended,omitempty"`
	// Of, unless it is nil, selects only that job and the descendants of that job or task.
	Of *job.Ref `cbor:"Of,omitempty"`
}

// Record is a job, a task, or some tasks of an array that have never been placed.
type Record struct {
	Job
	// Unplaced is empty unless the record stands for those tasks. Ref then names their array.
	Unplaced array.Set `cbor:"Unplaced,omitempty"`
	Request  Request   `cbor:"Request"`
	// Script is nil unless the job is a batch script.
	Script *jobspec.Script `cbor:"Script,omitempty"`
	// Started is zero if it has not. CPUs is what it has on its node, or asks for.
	Started time.Time `cbor:"Started,omitzero"`
	CPUs    int       `cbor:"CPUs"`
	// Result is nil until an attempt has ended.
	Result *exec.Result `cbor:"Result,omitempty"`
}

// Action is what Control does.
type Action string

// The actions.
const (
	// End cancels it.
	End Action = "end"
	// Requeue ends what runs, and has it start again. What has ended is run again.
	Requeue Action = "requeue"
	// RequeueHeld also holds the job.
	RequeueHeld Action = "requeue-held"
	// Signal sends a signal to what runs.
	Signal Action = "signal"
)

// ControlRequest is an action on a job, or on some of its tasks.
type ControlRequest struct {
	Ref job.Ref `cbor:"Ref"`
	// Tasks, unless it is empty, limits End to those tasks of the array.
	Tasks  array.Set  `cbor:"Tasks,omitempty"`
	Action Action     `cbor:"Action"`
	Signal job.Signal `cbor:"Signal,omitzero"`
}

// Machine is a node, with as much as a job may know of it.
type Machine struct {
	Name      string    `cbor:"Name"`
	State     NodeState `cbor:"State"`
	Reason    string    `cbor:"Reason,omitempty"`
	Slots     int       `cbor:"Slots"`
	SlotsUsed int       `cbor:"SlotsUsed"`
	// Memory, the part of it that jobs have Reserved, and FreeMemory are in bytes.
	Reserved   int64    `cbor:"Reserved"`
	Memory     int64    `cbor:"Memory"`
	FreeMemory int64    `cbor:"FreeMemory"`
	GPUs       int      `cbor:"GPUs"`
	GPUsUsed   int      `cbor:"GPUsUsed"`
	Tags       []string `cbor:"Tags,omitempty"`
	// Load is the number of busy cores, or nil if unknown.
	Load *float64 `cbor:"Load,omitempty"`
}
