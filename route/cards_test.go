package route_test

import (
	"fmt"
	"strings"
	"testing"

	"hecate/internal/render/units"
	"hecate/route"
)

func TestWhichKindOfCardAJobGets(t *testing.T) {
	card := func(uuid, api string, gb int64) route.Card {
		return route.Card{UUID: uuid, API: api, Total: gb * units.GB, Fresh: true}
	}
	rtx, radeon := card("rtx", "cuda", 24), card("radeon", "rocm", 16)
	apu := card("apu", "rocm", 1)
	apu.Integrated = true
	mig := card("mig", "cuda", 5)
	mig.Instance = true
	empty := card("a100", "cuda", 40)
	empty.Unusable = "is in MIG mode with no instances"
	shadowed := apu
	shadowed.Shadowed = true
	table := route.DefaultTable()
	for _, c := range []struct {
		cards       []route.Card
		flags, want string
	}{
		{[]route.Card{apu, rtx}, "gpus=1", "[rtx]"},
		{[]route.Card{apu, rtx}, "gpus=2", "has 1 suitable GPU, needs 2"},
		{[]route.Card{apu, rtx}, "needs=igpu", "[apu]"},
		{[]route.Card{apu, rtx}, "needs=rocm", "[apu]"},
		{[]route.Card{shadowed, radeon}, "needs=rocm", "[radeon]"},
		{[]route.Card{apu}, "gpus=1", "has only an integrated GPU, which a job gets with --needs igpu"},
		{[]route.Card{radeon, rtx}, "gpus=1", "[rtx]"},
		{[]route.Card{radeon, rtx}, "gpus=2", "has 1 suitable GPU, needs 2"},
		{[]route.Card{rtx, mig}, "gpus=1", "[mig]"},
		{[]route.Card{mig, mig}, "gpus=2", "has MIG instances, of which a job can use only one"},
		{[]route.Card{empty}, "gpus=1", "has a GPU that is in MIG mode with no instances"},
	} {
		n := idle("n", func(n *route.Node) { n.Cards, n.Tags = c.cards, []string{"cuda", "rocm", "igpu"} })
		d := decide(table, job(t, table, "default", c.flags), n)
		got := d.Verdicts[0].Detail
		if d.Action == route.Run {
			got = fmt.Sprint(d.Cards)
		}
		if got != c.want {
			t.Errorf("%s on %v: got %q, want %q", c.flags, c.cards, got, c.want)
		}
	}
}

func TestAJobCannotChooseItsOwnCards(t *testing.T) {
	for flags, refused := range map[string]bool{
		"env=CUDA_VISIBLE_DEVICES=0": true, "env=ROCR_VISIBLE_DEVICES": true, "env=CUDA_VISIBLE_DEVICES= gpus=1": true,
		"env=CUDA_VISIBLE_DEVICES=": false, "env=CUDA_VISIBLE_DEVICES=-1": false, "env=CUDA_HOME=/opt gpus=1": false,
	} {
		err := job(t, route.DefaultTable(), "default", strings.Fields(flags)...).CheckCardVariables()
		if (err != nil) != refused {
			t.Errorf("%s: got %v", flags, err)
		}
	}
}
