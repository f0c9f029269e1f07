// Package checks judges how nodes and the swarm are doing. It is pure: what it
// judges has been read elsewhere, and time is an argument. Each check has a file.
package checks

import (
	"slices"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/job"
)

// Code names a kind of finding. Codes are stable, and each has an entry in the runbook.
type Code string

// Area is the part of a machine, or of the swarm, that is at fault.
type Area string

// The areas.
const (
	Compute Area = "compute"
	Memory  Area = "memory"
	Storage Area = "storage"
	Network Area = "network"
	Host    Area = "host"
	Fleet   Area = "swarm"
)

// Severity is how urgent a finding is. Its number is a monitoring plugin's exit status.
type Severity int

// The severities.
const (
	Info Severity = iota
	Warning
	Critical
)

func (s Severity) String() string {
	return [...]string{"info", "warning", "critical"}[min(max(s, Info), Critical)]
}

// Symptom is something that is wrong now.
type Symptom struct {
	Severity Severity `cbor:"Severity"`
	// Subject is the mount, device or the like that it is about. Nodes share a cause only if they share this.
	Subject string `cbor:"Subject,omitempty"`
	// Job is set if it is about one job, and not about the whole node.
	Job      *job.Ref `cbor:"Job,omitempty"`
	Summary  string   `cbor:"Summary"`
	Evidence []string `cbor:"Evidence"`
	Cause    string   `cbor:"Cause"`
	Next     string   `cbor:"Next"`
	// Command helps with the next step: on the node if Remote is set, and otherwise here.
	Command string `cbor:"Command,omitempty"`
	Remote  bool   `cbor:"Remote,omitempty"`
	// Since is when it began, if that is known to be before it was first seen.
	Since time.Time `cbor:"Since,omitzero"`
	// Latest is when it last happened, for one that is made of events.
	Latest time.Time `cbor:"Latest,omitzero"`
}

// Scope says when a check runs.
type Scope int

// The scopes.
const (
	// OnReading is for each new reading of a node's vitals.
	OnReading Scope = iota
	// OnNode is for each node that is up, and OnAnyNode for the others too.
	OnNode
	OnAnyNode
	// OnSwarm is for the swarm as a whole, with no node.
	OnSwarm
)

// Check looks for one kind of fault.
type Check struct {
	Code  Code
	Area  Area
	Scope Scope
	// Grace is how long a symptom must last to be a finding.
	Grace time.Duration
	// Hides lists the findings on the same node that this one explains.
	Hides     []Code
	hidesFrom Severity
	// Shared is the next step when most nodes have it, if that differs.
	Shared string
	// BySubject is set if each subject is a finding of its own. Otherwise a node has one, as one cause tends to touch several.
	BySubject bool
	// Fault is set if it counts towards the node's place on the watch list.
	Fault bool

	// needs is what both readings must have.
	needs counters.Probe
	// unit words the check's level. With one, evidence compares that with the node's past and its peers.
	unit  func(float64) string
	judge func(*Exam)
}

// All lists every check, in the order of the runbook.
var All = []*Check{
	&throttled, &gpuThrottled, &gpuErrors, &cpuHog, &runQueue, &cpuSteal, &systemTime, &numaRemote, &oversubscribed, &slowBenchmark,
	&swapping, &memoryPressure, &oomKills, &eccErrors,
	&ioWait, &diskSaturated, &tinyWrites, &diskFull, &inodesFull, &mountHung, &mountReadOnly, &metadataStorm, &fsRetransmits, &lustreImbalance,
	&nicDrops, &tcpRetransmits, &ibLink, &ibErrors, &ibCongestion, &slowLink, &flappingLink, &slowDNS,
	&kernelErrors, &clockSkew, &versionDrift, &logindKills, &unexpectedReboot,
	&nodeDown, &hostKeyChanged, &slurmDown, &straggler, &failingNode, &jobStalled, &watchList, &queueGrowing, &tableBroken, &stateUnsaved, &notifyFailing,
}

// everything, in Hides, stands for all other codes.
const everything Code = "*"

// Explains reports whether a finding of this check, at a severity, hides one with that code.
func (c *Check) Explains(code Code, at Severity) bool {
	return code != c.Code && at >= c.hidesFrom && (slices.Contains(c.Hides, code) || slices.Contains(c.Hides, everything))
}

// Find returns the check with this code, or nil.
func Find(code Code) *Check {
	if i := slices.IndexFunc(All, func(c *Check) bool { return c.Code == code }); i >= 0 {
		return All[i]
	}
	return nil
}

// Codes lists every code.
func Codes() (codes []Code) {
	for _, c := range All {
		codes = append(codes, c.Code)
	}
	return codes
}
