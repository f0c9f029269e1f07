package array

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestParse(t *testing.T) {
	for spec, want := range map[string]string{
		"1-10:3": "[1 4 7 10] 0", "0,5,7-9": "[0 5 7 8 9] 0", "1-3%2": "[1 2 3] 2",
		"3,1,2,2": "[1 2 3] 0", "[01-03]%0": "[1 2 3] 0", "1,": "[1] 0",
	} {
		set, limit, err := Parse(spec)
		if got := fmt.Sprint(slices.Collect(set.All()), limit); err != nil || got != want {
			t.Errorf("%s: got %s, %v", spec, got, err)
		}
	}
	for _, spec := range []string{"", "1-10:0", "-1", "1-", "5-1", "1%", "a", "0-10000000", "10000001"} {
		if _, _, err := Parse(spec); err == nil {
			t.Errorf("%q passed", spec)
		}
	}
}

func TestASetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	model := map[int64]bool{}
	var set Set
	for range 5000 {
		n := random.Int64N(40)
		before, was := set, fmt.Sprint(set)
		if random.IntN(2) == 0 {
			set = set.With(n)
			model[n] = true
		} else {
			set = set.Without(n)
			delete(model, n)
		}
		data, _ := set.MarshalBinary()
		err := set.UnmarshalBinary(data)
		agrees := slices.Equal(slices.Collect(set.All()), slices.Sorted(maps.Keys(model)))
		if err != nil || !agrees || set.Has(n) != model[n] || fmt.Sprint(before) != was {
			t.Fatalf("%s and %d gave %v, %v", was, n, set, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1-100:3,7,200-300%4")
	f.Fuzz(func(t *testing.T, spec string) {
		var stored Set
		if stored.UnmarshalBinary([]byte(spec)) == nil {
			stored.Has(stored.Len())
		}
		set, limit, err := Parse(spec)
		if err != nil {
			return
		}
		data, _ := set.MarshalBinary()
		valid := set.Len() >= 1 && set.Len() <= MaxTasks && limit >= 0 && set.Has(set.Min()) && set.Has(set.Max())
		if !valid || stored.UnmarshalBinary(data) != nil || !slices.Equal(stored, set) {
			t.Errorf("got %v, with a limit of %d", set, limit)
		}
	})
}
