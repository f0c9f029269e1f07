// Package checks evaluates the health of nodes and of the swarm. It does no I/O and reads no clock: the readings and
// the time are inputs. Each check has its own file and an entry in docs/runbook.md.
package checks

import (
	"slices"
	"time"

	"hecate/internal/health/counters"
)

// Code identifies a check and the findings that it raises. Codes are stable, and each has an entry in the runbook.
type Code string

// allCodes, in Check.Hides, matches every other code.
const allCodes Code = "*"

// Area is the part of a machine, or of the swarm, that a check covers.
type Area string

// The areas.
const (
	Compute   Area = "compute"
	Memory    Area = "memory"
	Storage   Area = "storage"
	Network   Area = "network"
	Host      Area = "host"
	SwarmArea Area = "swarm"
)

// Scope says when a check runs.
type Scope int

// The scopes.
const (
	// OnReading checks run for each new reading of a node's counters.
	OnReading Scope = iota
	// OnNode checks run for each node that is up.
	OnNode
	// OnAnyNode checks run for each node, whether it is up or down.
	OnAnyNode
	// OnSwarm checks run once for the whole swarm, with no node.
	OnSwarm
)

// Check detects one kind of problem.
type Check struct {
	Code  Code
	Area  Area
	Scope Scope
	// Grace is how long a symptom must last before it becomes a finding.
	Grace time.Duration
	// Hides lists the findings on the same node that this check's finding explains.
	Hides []Code
	// SharedNext, if set, replaces the symptom's next step when most nodes have the finding.
	SharedNext string
	// BySubject makes each subject a separate finding. Otherwise a node has one finding for the check, because one
	// cause tends to affect several subjects.
	BySubject bool
	// Fault makes the finding count towards putting the node on the watch list.
	Fault bool

	// hidesFrom is the lowest severity at which Hides applies.
	hidesFrom Severity
	// needs is the probe that must have worked in both readings.
	needs counters.Probe
	// formatLevel formats the value that the check measures. If it is set, the evidence compares that value with the
	// node's baseline and with its peers.
	formatLevel func(float64) string
	evaluate    func(*Evaluation)
}

// Explains reports whether this check's finding, at the given severity, hides a finding with the given code.
// Nothing hides a node that may be costing money.
func (c *Check) Explains(code Code, severity Severity) bool {
	if code == c.Code || code == "stop-failed" || severity < c.hidesFrom {
		return false
	}
	return slices.Contains(c.Hides, code) || slices.Contains(c.Hides, allCodes)
}

// All lists every check, in the order of the runbook.
var All = []*Check{
	// Compute
	&throttled, &gpuThrottled, &gpuErrors, &cpuHog, &runQueue, &cpuSteal, &systemTime, &numaRemote, &oversubscribed,
	&slowBenchmark,
	// Memory
	&swapping, &memoryPressure, &oomKills, &eccErrors,
	// Storage
	&ioWait, &diskSaturated, &tinyWrites, &diskFull, &inodesFull, &mountHung, &mountReadOnly, &metadataStorm,
	&fsRetransmits, &lustreImbalance,
	// Network
	&nicDrops, &tcpRetransmits, &ibLink, &ibErrors, &ibCongestion, &slowLink, &flappingLink, &slowDNS,
	// Host
	&kernelErrors, &clockSkew, &versionDrift, &logindKills, &unexpectedReboot,
	// Swarm
	&startFailed, &stopFailed, &newHostKey, &budgetSpent, &nodeDown, &hostKeyChanged,
	&slurmDown, &straggler, &slowRank, &failingNode, &jobStalled, &watchList, &queueGrowing,
	&tableBroken, &stateUnsaved, &notifyFailing,
	&cardIdle, &cardIntruder, &ledgerMisuse, &bookingLapsed,
}

// Find returns the check with the given code, or nil.
func Find(code Code) *Check {
	if i := slices.IndexFunc(All, func(c *Check) bool { return c.Code == code }); i >= 0 {
		return All[i]
	}
	return nil
}

// Codes lists the code of every check.
func Codes() (codes []Code) {
	for _, c := range All {
		codes = append(codes, c.Code)
	}
	return codes
}
