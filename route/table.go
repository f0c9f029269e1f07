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

// Table is a parsed routing.toml. Treat it as read-only.
type Table struct {
	HistoryMinRuns int
	// MemFreeMin is the fraction of a node's memory that must be free for it to take a job. See MemoryFloor.
	MemFreeMin float64
	MaxQueued  int
	// MaxDepth limits how many ancestors a job may have, and MaxDescendants how many jobs may descend from one.
	MaxDepth, MaxDescendants int
	Tiers                    tiering.Method
	Discovery                bool
	GPUIDs                   GPUIDs
	Guard                    GuardLimits
	Triage                   TriageLimits
	Notify                   Notify
	// SensitivePaths holds glob patterns, in which ** crosses directories.
	SensitivePaths []string
	// Sharing says whether jobs take turns with other users' jobs. A node's entry can override it.
	Sharing bool
	// BookingLapse is how long a booking may stay unused.
	BookingLapse time.Duration
	// BudgetPerDay caps what paid nodes may cost in a day. Nil means no cap.
	BudgetPerDay *float64
	Nodes        map[string]*NodeEntry
	// Types always holds DefaultType.
	Types map[string]*Type
}

// GPUIDs says how CUDA_VISIBLE_DEVICES names a job's cards.
type GPUIDs string

// The values of gpu_ids.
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
	// AutoDrain lets hecate drain a node that has had DrainAfter faults in a day. The first probe of the drained node
	// comes after ProbeAfter.
	AutoDrain  bool
	DrainAfter int
	ProbeAfter time.Duration
	// StallAfter is how long a job may show no activity before hecate reports a finding.
	StallAfter time.Duration
}

// Notify is the [notify] section. Command is a command line for sh, or empty.
type Notify struct {
	Command string
	Events  []EventKind
}

// EventKind is a kind of event that runs the notify command.
type EventKind string

// The kinds of event.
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
	Sharing   *bool
	Executors []Executor
	// Data holds the paths of the datasets that lie on the node, by name.
	Data map[string]string
	// These declared values are used until the agent detects the real ones. NPUTOPS is never detected.
	RAMGB, VRAMGB, NPUTOPS float64

	// BurstAfter applies to a cluster, and to a node whose power is managed.
	BurstAfter time.Duration
	Slurm      SlurmEntry
	Power      PowerEntry
}

// SlurmEntry is the slurm table of a [node.NAME] section.
type SlurmEntry struct {
	Partition, Account, QOS, StageDir string
	// Options holds extra arguments for sbatch.
	Options []string
	// MaxJobs limits the jobs and tasks that the cluster is given at once.
	MaxJobs int
}

// Type is a [job.NAME] section.
type Type struct {
	Line int
	Options
	// MaxQueued limits the number of queued jobs of this type. Nil means no limit of its own.
	MaxQueued *int
	// SLO is the longest end-to-end time for which a successful job counts as goodput. Zero means no limit.
	SLO time.Duration
}

// DefaultTable returns the table that is in force when there is no file.
func DefaultTable() *Table {
	return &Table{
		HistoryMinRuns: 5,
		MemFreeMin:     0.2,
		MaxQueued:      100000,
		MaxDepth:       16,
		MaxDescendants: 10000,
		Tiers:          tiering.Thresholds,
		Discovery:      true,
		Sharing:        true,
		BookingLapse:   30 * time.Minute,
		GPUIDs:         ByIndex,
		Guard:          GuardLimits{Enabled: true, High: 0.85, Low: 0.60},
		Triage: TriageLimits{
			AutoDrain: true, DrainAfter: 5, ProbeAfter: 20 * time.Minute, StallAfter: 15 * time.Minute,
		},
		Notify: Notify{Events: []EventKind{FindingEvents, JobEvents}},
		Nodes:  map[string]*NodeEntry{},
		Types:  map[string]*Type{DefaultType: {}},
	}
}

// TypeNames returns the names of the job types, sorted.
func (t *Table) TypeNames() []string { return slices.Sorted(maps.Keys(t.Types)) }

// Resolve returns the options of a job of this type with these flags.
func (t *Table) Resolve(typeName string, flags []Setting) (Options, error) {
	jobType, ok := t.Types[typeName]
	if !ok {
		return Options{}, text.Unknown("job type", typeName, t.TypeNames())
	}
	return jobType.With(flags...)
}
