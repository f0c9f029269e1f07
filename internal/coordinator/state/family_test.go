package state

import (
	"testing"

	"hecate/internal/job"
	"hecate/route"
)

func TestRoomBesideWaitingParents(t *testing.T) {
	const gb = 1 << 30
	node := &route.Node{
		Slots: new(8), RAMGB: route.Quantity{Value: 16, Known: true},
		Cards: []route.Card{{UUID: "a", API: "cuda", Total: 24 * gb}, {UUID: "b", API: "cuda", Total: 8 * gb}},
	}
	wholeCard := job.Claim{Slots: 1, Cards: []string{"a"}}
	halfCard := job.Claim{Slots: 1, Cards: []string{"a"}, VRAM: 12 * gb}
	memory := job.Claim{Slots: 1, Limits: job.Limits{Memory: 12 * gb}}
	for _, c := range []struct {
		parent job.Claim
		child  route.Options
		fits   bool
	}{
		{job.Claim{Slots: 4}, route.Options{CPUs: 4}, true},
		{job.Claim{Slots: 4}, route.Options{CPUs: 5}, false},
		{memory, route.Options{Memory: 4 * gb}, true},
		{memory, route.Options{Memory: 5 * gb}, false},
		{wholeCard, route.Options{GPUs: 1}, true},
		{wholeCard, route.Options{GPUs: 2}, false},
		{wholeCard, route.Options{VRAM: 10 * gb}, false},
		{halfCard, route.Options{VRAM: 12 * gb}, true},
		{halfCard, route.Options{VRAM: 13 * gb}, false},
		{halfCard, route.Options{GPUs: 2}, false},
	} {
		if got := hasRoom(node, route.Job{Options: c.child}, []job.Claim{c.parent}); got != c.fits {
			t.Errorf("beside %+v, hasRoom for %s = %t", c.parent, c.child.Describe(), got)
		}
	}
}
