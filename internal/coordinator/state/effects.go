package state

import (
	"hecate/internal/coordinator/store"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
)

// Effects collects what the coordinator must do as a result of events: the changes to save, the orders to send,
// the I/O to run and the news to show. It depends on no other part.
type Effects struct {
	meta store.Meta

	// One batch is saved at a time. Whatever changes while it is in flight is pending for the next.
	pending, inFlight *changes
	// taken is the last batch that was handed out, and saved the last that is on disk.
	taken, saved Mark
	storeError   error

	orders map[string]*agentapi.Order // by node
	chores Chores
	news   News
	replan urgency
}

func newEffects(meta store.Meta) *Effects {
	return &Effects{meta: meta, pending: newChanges(), orders: map[string]*agentapi.Order{}}
}

// urgency is how soon the queue must be planned again.
type urgency int

const (
	notNeeded urgency = iota
	soon
	atOnce
)

func (fx *Effects) needPlan(u urgency) { fx.replan = max(fx.replan, u) }

// order returns the order that is being put together for a node. If the node is not connected, the order is
// discarded: reconcile repeats what still matters when the node returns.
func (fx *Effects) order(n *node) *agentapi.Order {
	if !n.connected {
		return &agentapi.Order{}
	}
	if fx.orders[n.Name] == nil {
		fx.orders[n.Name] = &agentapi.Order{}
	}
	return fx.orders[n.Name]
}

func (fx *Effects) discardOrder(n *node) { delete(fx.orders, n.Name) }

// TakeOrders returns what is to be sent to each node, by name.
func (fx *Effects) TakeOrders() map[string]*agentapi.Order {
	if len(fx.orders) == 0 {
		return nil
	}
	orders := fx.orders
	fx.orders = map[string]*agentapi.Order{}
	return orders
}

// Chores is the I/O that the state needs done.
type Chores struct {
	Supply  []Supply               // reported on by Files.Supplying
	Collect []clientapi.Collection // answered by Files.Collected
	Vet     []Vetting              // answered by Files.Vetted
	Merge   []Merge                // answered by Files.Merged
	Pull    []Pull                 // answered by Dispatcher.Pulled
	Switch  []Switch               // answered by Power.Switched
	// Redial names the nodes to dial afresh, unless they are connected.
	Redial []string
	// Probe names the nodes to benchmark. Each is answered by Health.Probed.
	Probe []string
	// Notify holds the notices to pass to NotifyCommand.
	Notify        []clientapi.Notice
	NotifyCommand string
}

// TakeChores returns the chores that have come up since it was last called.
func (fx *Effects) TakeChores() Chores {
	chores := fx.chores
	fx.chores = Chores{}
	return chores
}
