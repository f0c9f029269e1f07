package coordinator

import (
	"context"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/coordinator/state"
	"hecate/internal/health/findings"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// capacityHandlers answers the calls for statistics. It merges the many buckets outside the loop.
type capacityHandlers struct {
	loop   *loop
	health healthHandlers
}

func (h capacityHandlers) register(s *wire.Server) {
	clientapi.Capacity.Answer(s, h.capacity)
	clientapi.Metrics.Answer(s, h.metrics)
}

func (h capacityHandlers) capacity(ctx context.Context, window time.Duration) (clientapi.CapacityReport, error) {
	if err := h.loop.awaitNodes(ctx); err != nil {
		return clientapi.CapacityReport{}, err
	}
	var ramp *capacity.LoadTest
	var money *clientapi.Money
	books, err := ask(ctx, h.loop, func(s *state.State) (capacity.Snapshot, error) {
		ramp, money = s.LoadTests.Latest(), s.Money()
		return s.Stats.Snapshot(), nil
	})
	if err != nil {
		return clientapi.CapacityReport{}, err
	}
	return clientapi.CapacityReport{Report: books.Report(window), Ramp: ramp, Money: money}, nil
}

func (h capacityHandlers) metrics(ctx context.Context, _ wire.None) (clientapi.Gauges, error) {
	report, err := h.health.triage(ctx, clientapi.TriageRequest{Query: findings.Query{PerNode: true}, Patient: true})
	if err != nil {
		return clientapi.Gauges{}, err
	}
	var buckets []capacity.Bucket
	gauges, err := ask(ctx, h.loop, func(s *state.State) (g clientapi.Gauges, _ error) {
		names, _ := s.Nodes.Members(nil)
		for _, name := range names {
			node, _ := s.Views.Node(name)
			g.Nodes = append(g.Nodes, node)
		}
		g.Queued, g.Running = s.Stats.Census()
		g.Counts = s.Overview().Findings
		buckets = s.Stats.Snapshot().Buckets
		return g, nil
	})
	if err != nil {
		return clientapi.Gauges{}, err
	}
	gauges.Findings = report.Findings
	gauges.Totals = capacity.Total(buckets)
	return gauges, nil
}
