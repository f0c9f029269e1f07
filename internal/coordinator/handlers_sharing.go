package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/share"
)

// ledgerTimeout bounds a call about a node's ledger.
const ledgerTimeout = 15 * time.Second

// sharingHandlers answers the calls about the other users of the nodes.
type sharingHandlers struct {
	loop  *loop
	links *links
}

func (h sharingHandlers) register(s *wire.Server) {
	clientapi.Who.Answer(s, h.who)
	clientapi.Book.Answer(s, h.book)
	clientapi.Unbook.Answer(s, h.unbook)
}

// askLedger makes a call to a node that is shared. An error names the node.
func askLedger[In, Out any](
	ctx context.Context, h sharingHandlers, node string, method wire.Method[In, Out], request In,
) (answer Out, err error) {
	if _, err := h.lapse(ctx, node); err != nil {
		return answer, err
	}
	conn, err := h.links.connected(ctx, node)
	if err != nil {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if answer, err = method.Ask(ctx, conn.session, request); err != nil { // not wrapped: see ofNode
		err = wire.Failed.Errorf("%s: %s", node, err.Error())
	}
	return answer, err
}

func (h sharingHandlers) lapse(ctx context.Context, node string) (time.Duration, error) {
	return ask(ctx, h.loop, func(s *state.State) (time.Duration, error) { return s.Nodes.Shares(node) })
}

func (h sharingHandlers) who(ctx context.Context, r clientapi.WhoRequest) ([]clientapi.Roster, error) {
	names, err := h.links.members(ctx, r.Nodes)
	if len(r.Nodes) == 0 {
		names = slices.DeleteFunc(names, func(node string) bool {
			_, err := h.lapse(ctx, node)
			return errors.Is(err, state.ErrCluster)
		})
	}
	return mapNodes(names, func(node string) clientapi.Roster {
		roster, err := askLedger(ctx, h, node, agentapi.Who, r.UsageOver)
		now := time.Now()
		moveHolders(roster.Holders, now.Sub(roster.View.Now))
		roster.View = roster.View.At(now)
		return clientapi.Roster{Node: node, Error: errorText(err), Roster: roster}
	}), err
}

// moveHolders converts the holders' times to a clock that is ahead of their node's by offset.
func moveHolders(holders []agentapi.Holder, offset time.Duration) {
	for i := range holders {
		for _, t := range []*time.Time{&holders[i].Since, &holders[i].Until} {
			if !t.IsZero() {
				*t = t.Add(offset)
			}
		}
	}
}

func (h sharingHandlers) book(ctx context.Context, r clientapi.BookRequest) (booked agentapi.Booked, err error) {
	if err := r.Check(); err != nil {
		return booked, wire.Invalid.Wrap(err)
	}
	if r.LapseAfter, err = h.lapse(ctx, r.Node); err != nil {
		return booked, err
	}
	booked, err = askLedger(ctx, h, r.Node, agentapi.Book, r.Request)
	now := time.Now()
	moveHolders(booked.Running, now.Sub(booked.Now))
	view := share.View{Now: booked.Now, Bookings: []share.Booking{booked.Booking}}
	booked.Booking, booked.Now = view.At(now).Bookings[0], now
	return booked, err
}

func (h sharingHandlers) unbook(ctx context.Context, id string) (string, error) {
	rosters, err := h.who(ctx, clientapi.WhoRequest{})
	if err != nil {
		return "", err
	}
	failure := wire.Invalid.Errorf("no node that is up has a booking %q; `hecate bookings` lists them", id)
	for _, roster := range rosters {
		for _, b := range roster.View.Bookings {
			if b.ID == id && b.Mine {
				_, err := askLedger(ctx, h, roster.Node, agentapi.Unbook, id)
				return roster.Node, err
			} else if b.ID == id {
				failure = fmt.Errorf("the booking %s is %s's, and only they can end it", id, b.User)
			}
		}
	}
	return "", failure
}

// drainForAll sets or lifts this user's drain in the ledgers of the nodes that a request names.
func (h sharingHandlers) drainForAll(ctx context.Context, r clientapi.DrainRequest) error {
	if !r.AllUsers && !r.Resume {
		return nil
	}
	names, err := h.links.members(ctx, r.Nodes)
	for i := 0; i < len(names) && err == nil; i++ {
		node, drain := names[i], &share.Drain{Reason: r.Reason}
		if r.Resume {
			drain = nil
			if mine, _ := ask(ctx, h.loop, func(s *state.State) (bool, error) { return s.Nodes.DrainedByMe(node), nil }); !mine {
				continue
			}
		}
		if _, err = askLedger(ctx, h, node, agentapi.DrainAll, drain); err == nil {
			h.loop.untilOrTimeout(ctx, time.Second, func(s *state.State) bool { return s.Nodes.DrainedByMe(node) != r.Resume })
		}
	}
	return err
}
