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

// Step 1, hard filters: the node may be able to run the job later.
const (
	IsDown    Code = "down"
	IsDrained Code = "drained"
	SetAside  Code = "set-aside"
	NotProbed Code = "not-probed"
	NotNow    Code = "not-now"
	// PowerHeld is for a node that hecate may not start or use now: a start has failed, or the budget is spent.
	PowerHeld Code = "power"
)

// Step 2, live state: the node has no room now.
const (
	NoSlots    Code = "no-slots"
	LowMemory  Code = "low-memory"
	NoDisk     Code = "no-disk-space"
	IsBusy     Code = "busy"
	NoGPU      Code = "gpu-busy"
	PortTaken  Code = "port-taken"
	NoReading  Code = "no-reading"
	Reserved   Code = "reserved"
	Booked     Code = "booked"
	OthersTurn Code = "others-turn"
	// These apply only to clusters.
	NotYet      Code = "not-yet"
	ClusterFull Code = "cluster-full"
)

// Steps 3 and 4: the node fits.
const (
	Slower    Code = "slower"
	Outranked Code = "outranked"
	Chosen    Code = "chosen"
	// Ready is for a node that could run a part of a job which lacks other nodes.
	Ready Code = "ready"
)

// Step is a stage of routing. A verdict records the last step that its node reached.
type Step int

// The steps, in order.
const (
	Filters Step = iota + 1
	LiveState
	MeasuredHistory
	Preference
)

var stepNames = map[Step]string{
	Filters: "filters", LiveState: "live state", MeasuredHistory: "history", Preference: "preference",
}

func (s Step) String() string { return stepNames[s] }

// Verdict is the result of routing for one node.
type Verdict struct {
	Node string `cbor:"Node"`
	Code Code   `cbor:"Code"`
	Step Step   `cbor:"Step"`
	// Detail says what the node has and what the job needs. It reads as a sentence after the node's name.
	Detail string `cbor:"Detail"`
}

// Never reports whether the code rules the node out permanently.
func (c Code) Never() bool {
	switch c {
	case NotPinned, Lacks, TooSmall, Unknown, NotSensitive, NoExecutor, NoDirectory, Excluded, OldAgent:
		return true
	default:
		return false
	}
}

// wording holds two phrases for each code. group describes several nodes whose details differ. until completes
// "queued until", and is empty for a code that never queues a job.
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
	PowerHeld:    {"cannot be started now", "that changes"},
	NoSlots:      {"too few free slots", "enough are free"},
	LowMemory:    {"low on memory", "enough is free"},
	NoDisk:       {"no disk space", "there is room"},
	IsBusy:       {"busy", "it is quiet"},
	NoGPU:        {"no free GPU", "one is free"},
	PortTaken:    {"another job has its port", "that has ended"},
	NoReading:    {"no fresh reading", "there is one"},
	Reserved:     {"reserved", "that has started"},
	Booked:       {"booked", "that is over"},
	OthersTurn:   {"kept for other users", "your turn comes"},
	NotYet:       {"kept for jobs that have waited", "then, or until the swarm has room"},
	ClusterFull:  {"at their max_jobs limit", "some have ended"},
	Slower:       {"slower", ""},
	Outranked:    {"fit too", ""},
	Ready:        {"ready", ""},
}

// result is the outcome of one check of a node. The zero value is a pass.
type result struct {
	code   Code
	detail string
}

func (r result) passed() bool { return r.code == "" }

func tooSmall(has, needs string) result { return result{TooSmall, "has " + has + ", needs " + needs} }

// withReason returns "FACT: REASON", or only the fact if there is no reason.
func withReason(fact, reason string) string {
	if reason == "" {
		return fact
	}
	return fact + ": " + reason
}
