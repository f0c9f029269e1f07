package state

import (
	"cmp"
	"errors"
	"fmt"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
	"hecate/route"
)

// Set starts or stops nodes because a person has asked for that. After an error it has changed none.
func (p *Power) Set(r clientapi.PowerRequest) (names []string, err error) {
	nodes, err := p.nodes.findAll(r.Nodes)
	for _, n := range nodes {
		err = errors.Join(err, p.checkSwitch(n, r.On))
	}
	if err != nil && len(nodes) > 1 {
		err = errors.Join(err, errors.New("so none of the nodes was changed"))
	}
	if err != nil {
		return nil, err
	}
	for _, n := range nodes {
		switch names = append(names, n.Name); {
		case r.On && n.Power.State == clientapi.PowerStarting:
			n.Power.ByHand = true
		case r.On && n.link() != route.Up:
			n.Power.ByHand, n.Power.StartError = true, ""
			p.begin(n, clientapi.PowerStarting)
		case !r.On && n.Power.State != clientapi.PowerStopping && (n.Power.State != clientapi.PowerOff || n.connected):
			n.Power.StopError, n.switching.keptOn = "", ""
			p.begin(n, clientapi.PowerStopping)
		}
	}
	return names, nil
}

func (p *Power) checkSwitch(n *node, on bool) error {
	switch entry, state := n.powerEntry(), n.Power.State; {
	case n.Local:
		return wire.Invalid.Errorf("%s holds the queue, so hecate never starts or stops it", n.Name)
	case on && !entry.CanStart():
		return wire.Invalid.Errorf("%s has no wake or start in %s", n.Name, p.tableName())
	case !on && entry.Stop == "":
		return wire.Invalid.Errorf("%s has no stop in %s", n.Name, p.tableName())
	case on && state == clientapi.PowerStopping, !on && n.switching.busy && state == clientapi.PowerStarting:
		return wire.TryLater.Errorf("%s is %s; try again in a moment", n.Name, state)
	case on && n.isPaid() && n.link() != route.Up && p.overBudget() && !n.hasWork():
		return fmt.Errorf("%s stays off, as %s", n.Name, p.budgetSpent())
	case !on && p.whyNeeded(n) != "":
		return fmt.Errorf("%s stays on: %s", n.Name, p.whyNeeded(n))
	}
	return nil
}

// Outcome reports whether what Set has begun for a node is over, and how it has failed.
func (p *Power) Outcome(name string, on bool) (over bool, err error) {
	n, err := p.nodes.find(name)
	switch {
	case err != nil:
		return true, err
	case on && n.link() == route.Up, !on && n.Power.State == clientapi.PowerOff:
		return true, nil
	case on && n.Power.State != clientapi.PowerStarting:
		return true, fmt.Errorf("%s did not start: %s", name, cmp.Or(n.Power.StartError, "it was stopped again"))
	case on && !n.switching.busy && n.failure != nil && n.failure.Problem == ssh.UnknownKey: // it can now be added
		return true, nil
	case on && !n.switching.busy && n.failure != nil && n.failure.Problem != ssh.Unreachable &&
		n.failure.Problem != ssh.NeedsLogin:
		return true, fmt.Errorf("%s is on until its start_within is over, but %s; %s", name, n.failure.Said, n.advice())
	case !on && n.Power.State != clientapi.PowerStopping:
		return true, fmt.Errorf("%s stays on: %s", name, cmp.Or(n.Power.StopError, n.switching.keptOn))
	}
	return false, nil
}
