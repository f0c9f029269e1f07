package checks

import (
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

var bookingLapsed = Check{
	Code: "booking-lapsed", Area: SwarmArea, Scope: OnNode, BySubject: true, evaluate: checkBookingLapsed,
}

func checkBookingLapsed(e *Evaluation) {
	if e.Sharing == nil {
		return
	}
	for _, b := range e.Sharing.Bookings {
		if id := text.Clip(b.ID, 40); b.Mine && b.Lapsed {
			e.report(Symptom{
				Severity: Warning, Subject: id, Summary: "your booking " + id + " has lapsed",
				Evidence: evidence("it was unused for %s, so other users' jobs may start", units.Duration(b.LapseAfter)),
				Cause:    "no job of yours ran or waited there",
				Next:     "book again if you still need it; ending the booking clears this finding",
				Command:  "hecate unbook " + text.Quote(id),
			})
		}
	}
}
