package coordinator

import (
	"fmt"
	"strings"
	"testing"

	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

func TestSplitOrder(t *testing.T) {
	const percent = wire.MaxFrame / 100
	filler := strings.Repeat("x", wire.MaxFrame)
	for name, c := range map[string]struct {
		offerSizes []int
		want       string
	}{
		"no offers":       {nil, "release [] cancel"},
		"small offers":    {[]int{1, 1, 1}, "release [1 2 3] cancel"},
		"large offers":    {[]int{20, 20, 20, 20, 20}, "release [1 2] | [3 4] | [5] cancel"},
		"oversized offer": {[]int{60, 1}, "release [1] | [2] cancel"},
	} {
		order := agentapi.Order{Release: make([]job.Key, 1), Cancel: make([]job.Key, 1)}
		for i, size := range c.offerSizes {
			key := job.Key{Ref: job.ID(i + 1).Ref()}
			order.Offers = append(order.Offers, agentapi.Offer{Key: key, Argv: []string{filler[:size*percent]}})
		}
		var parts []string
		for _, part := range splitOrder(order) {
			var ids []job.ID
			for _, offer := range part.Offers {
				ids = append(ids, offer.Job)
			}
			releases, cancels := strings.Repeat("release ", len(part.Release)), strings.Repeat(" cancel", len(part.Cancel))
			parts = append(parts, releases+fmt.Sprint(ids)+cancels)
		}
		expect(t, name, strings.Join(parts, " | "), c.want)
	}
}

func TestAnOrderQueueOverflowsUntilItIsTaken(t *testing.T) {
	q := newOrderQueue()
	q.push(agentapi.Order{Release: make([]job.Key, maxBacklog-1)})
	expect(t, "at the limit", q.overflowing(), false)
	q.push(agentapi.Order{})
	expect(t, "over the limit", q.overflowing(), true)
	expect(t, "the orders", len(q.take()), 2)
	expect(t, "once taken", q.overflowing(), false)
}
