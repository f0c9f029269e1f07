package route

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/render/text"
	"hecate/tiering"
)

// DefaultType is the type of a job that names none.
const DefaultType = "default"

// Table is a routing.toml. Treat it as read-only.
type Table struct {
	HistoryMinRuns int
	// MemFreeMin is the fraction of its memory below which a node takes no new job.
	MemFreeMin float64
	MaxQueued  int
	Tiers      tiering.Method
	Discovery  bool
	GPUIDs     GPUIDs
	Guard      GuardLimits
	Triage     TriageLimits
	Notify     Notify
	// SensitivePaths holds glob patterns, in which ** crosses directories.
	SensitivePaths []string
	Nodes          map[string]*NodeEntry
	// Types always holds DefaultType.
	Types map[string]*Type
}

// GPUIDs says how CUDA_VISIBLE_DEVICES names a job's cards.
type GPUIDs string

// The ways.
const (
	ByIndex GPUIDs = "index"
	ByUUID  GPUIDs = "uuid"
)

// GuardLimits is the [guard] section. High and Low are fractions of the usable cores.
type GuardLimits struct {
	Enabled   bool
	High, Low float64
}

// TriageLimits is the [triage] section.
type TriageLimits struct {
	// AutoDrain lets hecate drain a node that has had DrainAfter faults in a day. It is first probed ProbeAfter later.
	AutoDrain  bool
	DrainAfter int
	ProbeAfter time.Duration
	// StallAfter is how long a job may do nothing at all before that is a finding.
	StallAfter time.Duration
}

// Notify is the [notify] section. Command is a line for sh, or empty.
type Notify struct {
	Command string
	Events  []EventKind
}

// EventKind is something that the notify command can be told of.
type EventKind string

// The kinds.
const (
	FindingEvents EventKind = "findings"
	JobEvents     EventKind = "jobs"
)

// NodeEntry is a [node.NAME] section. Nil and zero fields were left out.
type NodeEntry struct {
	Line      int
	SSH       string
	Tags      []string
	Slots     *int
	Sensitive *bool
	Executors []Executor
	// These are declared, and stand in until they are detected.
	RAMGB, VRAMGB, NPUTOPS float64

	// These are for a node whose one executor is Slurm.
	BurstAfter time.Duration
	Slurm      SlurmEntry
}

// SlurmEntry is a node's slurm table. Options are more of sbatch's, and MaxJobs bounds the jobs and tasks that it is handed at once.
type SlurmEntry struct {
	Partition, Account, QOS, StageDir string
	Options                           []string
	MaxJobs                           int
}

// Type is a [job.NAME] section.
type Type struct {
	Line int
	Options
	// MaxQueued bounds this type's share of the queue, unless it is nil.
	MaxQueued *int
	// SLO is the time from end to end within which a success counts as goodput. With none, any does.
	SLO time.Duration
}

// DefaultTable returns the table that is in force when there is no file.
func DefaultTable() *Table {
	return &Table{
		HistoryMinRuns: 5, MemFreeMin: 0.2, MaxQueued: 100000, Tiers: tiering.Thresholds, Discovery: true, GPUIDs: ByIndex,
		Guard:  GuardLimits{Enabled: true, High: 0.85, Low: 0.60},
		Triage: TriageLimits{AutoDrain: true, DrainAfter: 5, ProbeAfter: 20 * time.Minute, StallAfter: 15 * time.Minute},
		Notify: Notify{Events: []EventKind{FindingEvents, JobEvents}},
		Nodes:  map[string]*NodeEntry{}, Types: map[string]*Type{DefaultType: {}},
	}
}

// TypeNames lists the job types in order.
func (t *Table) TypeNames() []string { return slices.Sorted(maps.Keys(t.Types)) }

// Resolve returns the options of a job of this type with these flags.
func (t *Table) Resolve(typeName string, flags []Setting) (Options, error) {
	jobType, ok := t.Types[typeName]
	if !ok {
		return Options{}, text.Unknown("job type", typeName, t.TypeNames())
	}
	return jobType.With(flags...)
}
