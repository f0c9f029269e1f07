package agent

import (
	"testing"
	"time"
)

func TestIdleMeter(t *testing.T) {
	const limit, never = 30 * time.Minute, time.Duration(0)
	always := func(share float64) func(time.Duration) float64 { return func(time.Duration) float64 { return share } }
	for _, c := range []struct {
		name string
		// load is the share of a core in use at a time, and usedAt is when there is input.
		load                  func(time.Duration) float64
		usedAt, warned, ended time.Duration
	}{
		{"a forgotten shell", always(0), never, 25 * time.Minute, limit},
		{"a notebook's timers", always(0.005), never, 25 * time.Minute, limit},
		{"light work", always(0.05), never, never, never},
		{"a key after the warning", always(0), 28 * time.Minute, 53 * time.Minute, 58 * time.Minute},
		{"a short computation after a long pause", func(at time.Duration) float64 {
			return map[bool]float64{true: 1}[at > 20*time.Minute-4*time.Second && at <= 20*time.Minute]
		}, never, 45 * time.Minute, 50 * time.Minute},
	} {
		var m idleMeter
		var cpu, warned, ended time.Duration
		start := time.Unix(1e9, 0)
		for at := time.Duration(0); at < 2*time.Hour && ended == never; at += watchedPeriod {
			cpu += time.Duration(c.load(at) * float64(watchedPeriod))
			if m.observe(start.Add(at), limit, cpu, at == c.usedAt) {
				ended = at
			}
			if m.warning != "" {
				warned = m.warnedAt.Sub(start)
			}
		}
		if warned != c.warned || ended != c.ended {
			t.Errorf("%s: warned at %v and ended at %v, want %v and %v", c.name, warned, ended, c.warned, c.ended)
		}
	}
}
