package state

import (
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/profile"
)

// usageTrend holds an attempt's recent samples, as in clientapi.JobActivity.
type usageTrend struct {
	cores, memory, gpu []float32
	// period is the time between the last two samples. cpu is the attempt's CPU time at the last, which came at lastAt.
	period, cpu time.Duration
	lastAt      time.Time
}

// add takes a sample. The first gives only the CPU time to count from, and one that follows another at once is skipped.
func (t *usageTrend) add(now time.Time, usage agentapi.Usage, held []string, cards []profile.GPU) {
	period := now.Sub(t.lastAt)
	if period < time.Second {
		return
	}
	if !t.lastAt.IsZero() {
		t.period = period
		t.cores = stats.Push(t.cores, float32(max(0, usage.CPU-t.cpu).Seconds()/period.Seconds()), trendLength)
		t.memory = stats.Push(t.memory, float32(usage.Memory), trendLength)
		if len(held) > 0 {
			t.gpu = stats.Push(t.gpu, meanUtilisation(held, cards), trendLength)
		}
	}
	t.cpu, t.lastAt = usage.CPU, now
}

// meanUtilisation returns -1 if none of the held cards has a reading.
func meanUtilisation(held []string, cards []profile.GPU) float32 {
	var sum, count float64
	for _, card := range cards {
		if card.Utilisation != nil && slices.Contains(held, card.UUID) {
			sum, count = sum+*card.Utilisation, count+1
		}
	}
	if count == 0 {
		return -1
	}
	return float32(sum / count)
}

// Activity returns the recent samples of the attempt that Running names.
func (v *Views) Activity(ref job.Ref) (clientapi.JobActivity, error) {
	running, err := v.Running(ref)
	if err != nil {
		return clientapi.JobActivity{}, err
	}
	t := v.nodes.get(running.Node).attempts[running.Key].trend
	return clientapi.JobActivity{
		Running: running, Cores: t.cores, Memory: t.memory, GPU: t.gpu, Span: time.Duration(len(t.cores)) * t.period,
	}, nil
}
