package agent

import (
	"sync"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// registry is what the agent's parts share in memory: the attempts, the coordinators' sessions, and what is to be
// reported to them.
type registry struct {
	// ordersMu makes one order take effect at a time. It is taken before mu.
	ordersMu sync.Mutex

	mu        sync.Mutex
	attempts  map[job.Key]*attempt // from acceptance until release
	active    map[*attempt]bool    // the attempts that have not finished
	pipelines map[pipelineKey]*pipeline
	sessions  map[string]*session // by store
	facts     agentapi.Facts
	load      *agentapi.Load
	account   cpuAccount
	shared    othersView
}

func newRegistry() *registry {
	return &registry{
		attempts: map[job.Key]*attempt{}, active: map[*attempt]bool{},
		pipelines: map[pipelineKey]*pipeline{}, sessions: map[string]*session{},
	}
}

// anyAttempt reports whether an unreleased attempt passes test, which runs with mu held.
func (reg *registry) anyAttempt(test func(*attempt) bool) bool {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, at := range reg.attempts {
		if test(at) {
			return true
		}
	}
	return false
}

// Busy implements workspace.Jobs. It reports whether the owner has an unfinished attempt.
func (reg *registry) Busy(owner string) bool {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for at := range reg.active {
		if at.Plan.Owner == owner {
			return true
		}
	}
	return false
}

// find returns the attempts with the given keys that belong to store. The caller holds mu.
func (reg *registry) find(store string, keys []job.Key) (found []*attempt) {
	for _, key := range keys {
		if at := reg.attempts[key]; at != nil && key.Store == store {
			found = append(found, at)
		}
	}
	return found
}

func (reg *registry) running() map[*attempt]exec.Process {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	running := map[*attempt]exec.Process{}
	for at := range reg.active {
		if at.process != nil {
			running[at] = at.process
		}
	}
	return running
}
