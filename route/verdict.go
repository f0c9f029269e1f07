package route

// Code names a verdict. Codes are stable.
type Code string

// Step 1, hard filters: the node can never run the job.
const (
	NotPinned    Code = "not-pinned"
	Lacks        Code = "lacks"
	TooSmall     Code = "too-small"
	Unknown      Code = "unknown"
	NotSensitive Code = "not-sensitive"
	NoExecutor   Code = "no-executor"
	NoDirectory  Code = "no-directory"
	Excluded     Code = "excluded"
	OldAgent     Code = "old-agent"
)

// Step 1, hard filters: it may be able to later.
const (
	IsDown    Code = "down"
	IsDrained Code = "drained"
	SetAside  Code = "set-aside"
	NotProbed Code = "not-probed"
	NotNow    Code = "not-now"
)

// Step 2, live state.
const (
	NoSlots   Code = "no-slots"
	LowMemory Code = "low-memory"
	NoDisk    Code = "no-disk-space"
	IsBusy    Code = "busy"
	NoGPU     Code = "gpu-busy"
	NoReading Code = "no-reading"
	Reserved  Code = "reserved"
	// These are a cluster's.
	NotYet      Code = "not-yet"
	ClusterFull Code = "cluster-full"
)

// Steps 3 and 4: the node fits.
const (
	Slower    Code = "slower"
	Outranked Code = "outranked"
	Chosen    Code = "chosen"
)

// Step is the part of routing that a node got as far as.
type Step int

// The steps, in order.
const (
	Filters Step = iota + 1
	LiveState
	MeasuredHistory
	Preference
)

func (s Step) String() string {
	return map[Step]string{Filters: "filters", LiveState: "live state", MeasuredHistory: "history", Preference: "preference"}[s]
}

// Verdict is what routing made of one node.
type Verdict struct {
	Node string `cbor:"Node"`
	Code Code   `cbor:"Code"`
	Step Step   `cbor:"Step"`
	// Detail says what was needed and what was found. It follows the node's name in a sentence.
	Detail string `cbor:"Detail"`
}

// Never reports whether the node is ruled out for good.
func (c Code) Never() bool {
	switch c {
	case NotPinned, Lacks, TooSmall, Unknown, NotSensitive, NoExecutor, NoDirectory, Excluded, OldAgent:
		return true
	default:
		return false
	}
}

// wording holds, for a code, how to speak of many nodes that have it, and what a
// job that waits for such a node is waiting for.
var wording = map[Code]struct{ group, until string }{
	NotPinned:    {"not the pinned node", ""},
	Lacks:        {"lack something that it needs", ""},
	TooSmall:     {"too small", ""},
	Unknown:      {"size unknown", ""},
	NotSensitive: {"not marked sensitive", ""},
	NoExecutor:   {"no executor", ""},
	NoDirectory:  {"without its directory", ""},
	Excluded:     {"excluded", ""},
	OldAgent:     {"have an older hecate", ""},
	IsDown:       {"down", "it is ready"},
	IsDrained:    {"drained", "it is resumed"},
	SetAside:     {"set aside", "it is resumed or tried again"},
	NotProbed:    {"not probed yet", "that is known"},
	NotNow:       {"not fit at present", "that changes"},
	NoSlots:      {"too few free slots", "enough are free"},
	LowMemory:    {"low on memory", "enough is free"},
	NoDisk:       {"no disk space", "there is room"},
	IsBusy:       {"busy", "it is quiet"},
	NoGPU:        {"no free GPU", "one is free"},
	NoReading:    {"no fresh reading", "there is one"},
	Reserved:     {"reserved", "that has started"},
	NotYet:       {"kept for jobs that have waited", "then, or until the swarm has room"},
	ClusterFull:  {"at their max_jobs limit", "some have ended"},
	Slower:       {"slower", ""},
	Outranked:    {"fit too", ""},
}

// finding is a verdict before it is given its node and step. The zero finding is a pass.
type finding struct {
	code   Code
	detail string
}

func (f finding) passed() bool { return f.code == "" }
