package agent

import (
	"math/rand/v2"
	"time"

	"hecate/profile"
)

const (
	reprofileAfter = 24 * time.Hour
	// While a profile is due, the pause between tries doubles from firstRetry up to lastRetry.
	firstRetry = 3 * time.Second
	lastRetry  = time.Hour
	// idleCPU is the CPU use, as a fraction of 1, below which the node is quiet enough to be measured.
	idleCPU = 0.15
	// lastingLoad is how long a node must have been loaded for the end of that to be a new chance. It is longer than a
	// benchmark, the node's own or that of a neighbour on the same cores.
	lastingLoad = 10 * time.Second
)

// profilePace decides when a node is measured again.
type profilePace struct {
	nextTry time.Time
	pause   time.Duration
	// loadedSince is zero while the node is quiet.
	loadedSince time.Time
}

func newProfilePace(now time.Time) profilePace {
	return profilePace{pause: firstRetry, nextTry: now.Add(firstRetry)}
}

// due takes each sample, and reports whether to measure now.
func (p *profilePace) due(now time.Time, baseline profile.Profile, sample profile.Sample) bool {
	wanted := baseline.Fast || baseline.Caveat != "" || now.Sub(baseline.TakenAt).Abs() > reprofileAfter
	if !wanted {
		p.pause = firstRetry
	}
	quiet := idleCPU
	if baseline.Fast { // a machine that is never quite idle still gets its disk measured once
		quiet = 0.5
	}
	if sample.OwnWork || sample.CPU == nil || *sample.CPU >= quiet {
		if p.loadedSince.IsZero() {
			p.loadedSince = now
		}
		return false
	}
	if baseline.UnderLoad() && !p.loadedSince.IsZero() && now.Sub(p.loadedSince) >= lastingLoad {
		p.pause = firstRetry
		p.tried(now)
	}
	p.loadedSince = time.Time{}
	return wanted && !now.Before(p.nextTry)
}

// tried puts the next try off. The pause is partly random, so that virtual machines on the same cores do not keep
// spoiling each other's measurements.
func (p *profilePace) tried(now time.Time) {
	p.pause = min(2*p.pause, lastRetry)
	p.nextTry = now.Add(p.pause/2 + rand.N(p.pause))
}
