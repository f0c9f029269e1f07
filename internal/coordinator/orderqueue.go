package coordinator

import (
	"context"
	"slices"
	"sync"

	"hecate/internal/host/concurrent"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// maxBacklog is the backlog above which a node that still sends reports is disconnected.
const maxBacklog = 200_000

// orderQueue holds the orders that wait to be sent to one node, so that a slow node never blocks the loop. It is safe
// for concurrent use.
type orderQueue struct {
	pushed chan struct{}

	mu     sync.Mutex
	orders []agentapi.Order
	// backlog counts the orders, plus the keys that they release or cancel.
	backlog int
}

func newOrderQueue() *orderQueue { return &orderQueue{pushed: make(chan struct{}, 1)} }

func (q *orderQueue) push(order agentapi.Order) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.orders = append(q.orders, order)
	q.backlog += 1 + len(order.Release) + len(order.Cancel)
	concurrent.Wake(q.pushed)
}

// take empties the queue and returns what it held.
func (q *orderQueue) take() []agentapi.Order {
	q.mu.Lock()
	defer q.mu.Unlock()
	orders := q.orders
	q.orders, q.backlog = nil, 0
	return orders
}

func (q *orderQueue) overflowing() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.backlog > maxBacklog
}

// forward sends orders as they arrive, until ctx ends. If a send fails, it closes the call.
func (q *orderQueue) forward(ctx context.Context, call *controlCall) {
	for {
		for _, order := range q.take() {
			for _, part := range splitOrder(order) {
				if err := call.Send(part); err != nil {
					call.Close()
					return
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-q.pushed:
		}
	}
}

// splitOrder divides an order whose offers may not fit in one frame. An agent applies an order's fields in sequence, so
// the fields before Offers go in the first part, and the fields after Offers go in the last.
func splitOrder(order agentapi.Order) []agentapi.Order {
	size := 0
	for i, offer := range order.Offers {
		for _, word := range slices.Concat(offer.Argv, offer.Env) {
			size += len(word) + 8
		}
		if size > wire.MaxFrame/2 && i > 0 { // a single offer cannot be divided
			head := agentapi.Order{Release: order.Release, Settled: order.Settled, Offers: order.Offers[:i]}
			rest := order
			rest.Release, rest.Settled, rest.Offers = nil, nil, order.Offers[i:]
			return append([]agentapi.Order{head}, splitOrder(rest)...)
		}
	}
	return []agentapi.Order{order}
}
