package gpus

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"

	"hecate/internal/client"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/share"
	"hecate/route"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// BookingFlags suggests the flags for booking the selected card: from when it is expected to be free.
func (v *View) BookingFlags() string {
	card := v.selected()
	from := card.FreeAt.Add(time.Minute - 1).Local().Format("15:04")
	soon := !card.Available && !card.FreeAt.IsZero() && card.FreeAt.Sub(v.host.Now()) < 23*time.Hour
	return "--gpus 1 " + draw.When(soon, "--from "+from+" ") + "--for 2h"
}

// Book asks for the flags of `hecate book`, which start as flags, and books a node or some of its cards.
func (v *View) Book(node, flags string) {
	dialog.OpenPrompt(v.host, dialog.PromptOptions{
		Label: "book " + text.Clean(node), Value: flags,
		OnAccept: func(typed string) {
			request, err := v.parseBooking(node, typed)
			if err != nil {
				v.Book(node, typed)
				screen.Fail(v.host, err)
				return
			}
			screen.Act(v.host, clientapi.Book, request, func(booked agentapi.Booked) {
				screen.Say(v.host, style.Plain, strings.Join(describe.Booked(node, booked), "; "))
				v.poller.Expire()
			})
		},
	})
}

func (v *View) parseBooking(node, line string) (clientapi.BookRequest, error) {
	var b client.Booking
	flags := pflag.NewFlagSet("book", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&b.GPUs, "gpus", 0, "")
	flags.StringVar(&b.Reason, "reason", "", "")
	flags.Func("from", "", func(s string) (err error) { b.From, err = route.ParseBegin(s); return err })
	flags.Func("for", "", func(s string) (err error) { b.For, err = units.ParseDuration(s); return err })
	words, err := shellquote.Split(line)
	if err == nil {
		err = flags.Parse(words)
	}
	if err == nil && flags.NArg() > 0 {
		err = errors.New(flags.Arg(0) + " is not a flag; the flags are --gpus, --from, --for and --reason")
	}
	if err != nil {
		return clientapi.BookRequest{}, err
	}
	return b.Request(node, v.host.Now())
}

// OwnBooking returns the user's first booking of the selected card.
func (v *View) OwnBooking() (share.Booking, bool) {
	card := v.selected()
	if i := slices.IndexFunc(card.Bookings, func(b share.Booking) bool { return b.Mine }); i >= 0 {
		return card.Bookings[i], true
	}
	return share.Booking{}, false
}

// Unbook asks for confirmation, and then ends OwnBooking.
func (v *View) Unbook() {
	b, _ := v.OwnBooking()
	dialog.Confirm(v.host, "End your booking "+b.ID+"?", func() {
		screen.Act(v.host, clientapi.Unbook, b.ID, func(node string) {
			screen.Say(v.host, style.Plain, "ended the booking "+b.ID+" on "+node)
			v.poller.Expire()
		})
	}, "It is for "+b.Holder(v.host.Now())+".")
}
