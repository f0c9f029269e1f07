package state_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/units"
	"hecate/internal/share"
	"hecate/profile"
)

// newGPURig returns a swarm whose node "a" has the cards "one" and "two", and four slots.
func newGPURig(t *testing.T) *rig {
	r := newRig(t, "[node.a]\nslots = 4", "a")
	r.disconnect("a")
	for _, uuid := range []string{"one", "two"} {
		card := profile.GPU{UUID: uuid, API: "cuda", Total: 24 * units.GB, Live: true, Utilisation: new(0.5)}
		r.agents["a"].load.GPUs = append(r.agents["a"].load.GPUs, card)
	}
	r.connect("a")
	return r
}

// expectCards checks each card's holder, its planned turns and when a new job gets it, in minutes from now.
func (r *rig) expectCards(free int, want ...string) {
	r.t.Helper()
	minutes := func(at time.Time) string {
		if at.IsZero() {
			return "?"
		}
		return fmt.Sprint(at.Sub(r.now).Round(time.Minute).Minutes())
	}
	var got []string
	for _, card := range r.Views.Cards().Cards {
		words := describe.CardHolder(card, r.now)
		for _, next := range card.Next {
			words += ", " + describe.CardUser(next) + " at " + minutes(next.From)
		}
		got = append(got, words+", new at "+minutes(card.FreeAt))
	}
	if row, _ := r.Views.Node("a"); !slices.Equal(got, want) || row.FreeCards != free || row.CardCount != 2 {
		r.t.Errorf("%d of %d are free, want %d of 2\ngot  %q\nwant %q", row.FreeCards, row.CardCount, free, got, want)
	}
}

func TestCardsShowTheirHoldersAndWhoIsNext(t *testing.T) {
	r := newGPURig(t)
	r.expectCards(2, "free, new at 0", "free, new at 0")
	r.submit("name=long gpus=1 time=2h")
	r.expectCards(1, "1 long, new at 120", "free, new at 0")
	r.submit("name=short gpus=1 time=30m", "name=c gpus=1 time=1h", "name=both gpus=2 time=10m", "name=cpu")
	r.expectCards(0, "1 long, 4 both at 120, new at 130", "2 short, 3 c at 30, 4 both at 120, new at 130")
	words, atOnce := describe.NextCard(r.Views.Cards(), r.now)
	if expectWords(t, words, "Your job 3 starts on a", "in 30m", "A new job gets card 0 of a", "in 2h10m"); atOnce {
		t.Error("a card is said to be free now")
	}

	r.submit("name=endless gpus=1")
	r.expectCards(0,
		"1 long, 4 both at 120, 6 endless at 130, new at ?", "2 short, 3 c at 30, 4 both at 120, new at 130")
}

func TestCardsRespectOtherUsersAndPrograms(t *testing.T) {
	r := newGPURig(t)
	r.agents["a"].load.GPUs[1].Foreign = "blender, pid 4"
	booking := share.Booking{User: "op2", Cards: []string{"one"}, From: r.now.Add(-time.Minute), Until: r.now.Add(time.Hour)}
	r.Report("a", agentapi.Report{
		Load: new(r.agents["a"].load), Sharing: &share.View{Now: r.now, Others: 1, Bookings: []share.Booking{booking}},
	})
	r.submit("name=mine gpus=1 time=10m")
	r.expectCards(0, "booked by op2, 1 mine at 60, new at 70", "blender, pid 4, new at ?")
}

func TestACardOnANodeThatTakesNoJobsIsNotOffered(t *testing.T) {
	r := newGPURig(t)
	r.drain("", "a")
	r.expectCards(2, "node is drained, new at ?", "node is drained, new at ?")
	r.disconnect("a")
	r.expectCards(0, "node is down, new at ?", "node is down, new at ?")
}

func TestActivityFollowsARunningJobAndNamesItsProcesses(t *testing.T) {
	r := newGPURig(t)
	r.submit("name=fit gpus=1")
	load := &r.agents["a"].load
	load.Heaviest = []profile.Process{
		{PID: 7, Name: "python", Cores: 1, Own: true}, {PID: 6, Name: "hecate", Cores: 0.5, Own: true},
		{PID: 3, Name: "hecate", Cores: 0.125}, {PID: 2, Name: "hecate", Cores: 0.125}, {PID: 9, Name: "vim"},
	}
	for _, cpu := range []time.Duration{0, 3, 4} {
		usage := exec.Usage{CPU: cpu * time.Second, Memory: 1 << 20}
		load.Attempts = []agentapi.Usage{{Key: r.agents["a"].starts[0], Usage: usage, Heavy: []int{6, 7}}}
		r.tick(2 * time.Second)
	}
	activity, err := r.Views.Activity(job.ID(1).Ref())
	r.must(err)
	if got := fmt.Sprint(activity.Cores, activity.GPU, activity.Span); got != "[1.5 0.5] [0.5 0.5] 4s" {
		t.Errorf("got %s", got)
	}
	detail, _ := r.Views.NodeDetail("a")
	var heaviest []string
	for _, p := range describe.Heaviest(detail) {
		heaviest = append(heaviest, fmt.Sprint(p.Name, ": ", p.Cores))
	}
	if want := []string{"job 1 fit: 1.5", "hecate itself: 0.25", "vim: 0"}; !slices.Equal(heaviest, want) {
		t.Errorf("got %q, want %q", heaviest, want)
	}
}
