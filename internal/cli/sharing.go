package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/units"
	"hecate/internal/share"
	"hecate/route"
)

// rosters asks who has what on the nodes that patterns name, or on all. It says which nodes could not be asked, and
// fails if none could.
func (a sharingCommands) rosters(
	ctx context.Context, patterns []string, usageOver time.Duration,
) ([]clientapi.Roster, error) {
	nodes, err := expandNodesOrAll(patterns)
	if err != nil {
		return nil, err
	}
	rosters, err := client.Ask(ctx, a.client, clientapi.Who, clientapi.WhoRequest{Nodes: nodes, UsageOver: usageOver})
	var failures []error
	for _, r := range rosters {
		if r.Error != "" {
			failures = append(failures, errors.New(r.Error))
		}
	}
	switch {
	case err == nil && len(rosters) == 0:
		return nil, errors.New("every node is a cluster, which Slurm shares")
	case err != nil || len(failures) == len(rosters):
		return nil, errors.Join(append(failures, err)...)
	}
	for _, failure := range failures {
		notice("left out: %v", failure)
	}
	return rosters, nil
}

func (a sharingCommands) whoCommand() *cobra.Command {
	return a.withJSON(a.command("who [NODE...]", "List what every user holds on the nodes", 0, unlimited,
		func(ctx context.Context, args []string) error {
			rosters, err := a.rosters(ctx, args, 0)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(jsonout.HoldersOf(rosters))
			}
			return printTable(describe.Holders(rosters, a.client.Now()), 3)
		}))
}

func (a sharingCommands) usageCommand() *cobra.Command {
	over := 7 * 24 * time.Hour
	cmd := a.command("usage [--since 7d] [NODE...]", "Add up each user's card-hours and core-hours", 0, unlimited,
		func(ctx context.Context, args []string) error {
			rosters, err := a.rosters(ctx, args, over)
			if err != nil {
				return err
			}
			if over > share.KeepUsage {
				notice("a node keeps its usage for only %s", units.Duration(share.KeepUsage))
			}
			if a.json {
				return printJSON(jsonout.UsageOf(rosters))
			}
			return printTable(describe.Usage(rosters), 1, 2)
		})
	parsedFlag(cmd, &over, "since", "count this `DURATION` back from now (default 7d)", units.ParseDuration)
	return a.withJSON(cmd)
}

func (a sharingCommands) bookingsCommand() *cobra.Command {
	return a.withJSON(a.command("bookings [NODE...]", "List every user's bookings", 0, unlimited,
		func(ctx context.Context, args []string) error {
			rosters, err := a.rosters(ctx, args, 0)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(jsonout.BookingsOf(rosters))
			}
			return printTable(describe.Bookings(rosters, a.client.Now()))
		}))
}

func (a sharingCommands) bookCommand() *cobra.Command {
	var booking client.Booking
	cmd := a.command("book NODE [--gpus N] [--from TIME] --for DURATION [--reason R]",
		"Keep a node, or some of its cards, for yourself", 1, 1,
		func(ctx context.Context, args []string) error { return a.book(ctx, args[0], booking) })
	addHelp(cmd, "It prints the booking's id. Other users' jobs start there only if they end first, or are preemptible.")
	parsedFlag(cmd, &booking.GPUs, "gpus", "book `N` cards (default: the whole node)", parseCards)
	parsedFlag(cmd, &booking.From, "from", "start at this `TIME`, as in 22:00 (default: now)", route.ParseBegin)
	parsedFlag(cmd, &booking.For, "for", "last for this `DURATION`, at most 48h", units.ParseDuration)
	cmd.Flags().StringVar(&booking.Reason, "reason", "", "a `NOTE` that the other users see")
	return a.withJSON(cmd)
}

func parseCards(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a number of cards; leave the flag out to book the whole node", s)
	}
	return n, nil
}

func (a sharingCommands) book(ctx context.Context, node string, booking client.Booking) error {
	request, err := booking.Request(node, a.client.Now())
	if err != nil {
		return err
	}
	booked, err := client.Ask(ctx, a.client, clientapi.Book, request)
	if err != nil {
		return err
	}
	for _, line := range describe.Booked(node, booked) {
		notice("%s", line)
	}
	if a.json {
		return printJSON(jsonout.BookingOf(node, booked.Booking, booked.Now))
	}
	return printLine(booked.Booking.ID)
}

func (a sharingCommands) unbookCommand() *cobra.Command {
	return a.command("unbook ID", "End one of your bookings", 1, 1, func(ctx context.Context, args []string) error {
		node, err := client.Ask(ctx, a.client, clientapi.Unbook, strings.ToLower(strings.TrimSpace(args[0])))
		if err == nil {
			notice("ended your booking %s on %s", args[0], node)
		}
		return err
	})
}
