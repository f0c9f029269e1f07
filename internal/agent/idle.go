package agent

import (
	"fmt"
	"time"

	"hecate/exec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/units"
)

const (
	// idleJobCPU is the share of a core that an idle job may use, as a notebook's timers do. It is measured over a quarter of
	// the job's limit, within these bounds.
	idleJobCPU                   = 0.02
	minIdleWindow, maxIdleWindow = 4 * time.Second, time.Minute
	// maxIdleWarning is the most time between the warning and the end. Otherwise that is a quarter of the limit.
	maxIdleWarning = 5 * time.Minute
)

// idleMeter follows how long an attempt has been idle. A new agent starts it afresh.
type idleMeter struct {
	activeAt, warnedAt time.Time
	// cpu is what the attempt had used at windowStart.
	cpu         time.Duration
	windowStart time.Time
	// warning is empty unless the attempt has been warned, and has been idle since.
	warning string
}

// observe takes a sample, and reports whether the attempt must end. cpu is all that it has used, and active says whether
// it has had input, traffic or GPU use since the last sample.
func (m *idleMeter) observe(now time.Time, limit, cpu time.Duration, active bool) (end bool) {
	window := min(max(limit/4, minIdleWindow), maxIdleWindow)
	elapsed := now.Sub(m.windowStart)
	active = active || m.activeAt.IsZero() || (cpu-m.cpu).Seconds() > idleJobCPU*max(window, elapsed).Seconds()
	if active || elapsed >= window {
		m.windowStart, m.cpu = now, cpu
	}
	if active {
		m.activeAt, m.warning = now, ""
	}
	lead := min(limit/4, maxIdleWarning)
	if idle := now.Sub(m.activeAt); m.warning == "" && idle >= limit-lead {
		m.warnedAt = now
		m.warning = fmt.Sprintf("idle for %s; it will be ended in %s unless it is used",
			units.Age(idle), units.Age(max(lead, time.Second)))
		return false
	}
	return m.warning != "" && now.Sub(m.warnedAt) >= lead
}

// enforceIdle warns, and then ends, the attempts in a sample that have reached their --idle.
func (reg *registry) enforceIdle(load *agentapi.Load) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, usage := range load.Attempts {
		at := reg.attempts[usage.Key]
		if at == nil || at.Idle == 0 {
			continue
		}
		process, ok := at.process.(exec.Interactive)
		if !ok {
			continue
		}
		before := at.idle.warning
		if at.idle.observe(time.Now(), at.Idle, usage.CPU, at.touched.Swap(false) || at.gpu.working) {
			process.EndIdle()
		} else if at.idle.warning != before {
			process.Say(at.idle.warning)
			reg.statusChanged(at)
		}
	}
}
