package scheduler_test

import (
	"reflect"
	"slices"
	"testing"

	"hecate/internal/coordinator/scheduler"
	"hecate/route"
)

func countLanes(a, b route.Job) int {
	queue := scheduler.New()
	queue.Put(scheduler.Entry{ID: 1, Job: a, Count: 1})
	queue.Put(scheduler.Entry{ID: 2, Job: b, Count: 1})
	return len(queue.Kinds())
}

// leafFields calls visit for every field of a struct, and descends into the fields that are structs themselves.
func leafFields(value reflect.Value, prefix string, visit func(name string, field reflect.Value)) {
	for i := range value.NumField() {
		name := prefix + value.Type().Field(i).Name
		if field := value.Field(i); field.Kind() == reflect.Struct {
			leafFields(field, name+".", visit)
		} else {
			visit(name, field)
		}
	}
}

// setSample stores one of two different non-zero values in a field. variant is 0 or 1.
func setSample(t *testing.T, field reflect.Value, variant int) {
	t.Helper()
	switch {
	case field.Type() == reflect.TypeFor[route.Need]():
		need, err := route.ParseNeed([]string{"cuda", "!cuda"}[variant])
		if err != nil {
			t.Fatal(err)
		}
		field.Set(reflect.ValueOf(need))
	case field.Kind() == reflect.Slice:
		field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		setSample(t, field.Index(0), variant)
	case field.Kind() == reflect.Struct:
		setSample(t, field.Field(0), variant)
	case field.Kind() == reflect.String:
		field.SetString([]string{"a", "b"}[variant])
	case field.Kind() == reflect.Bool: // has only one non-zero value
		field.SetBool(variant == 0)
	case field.CanInt():
		field.SetInt(int64(2 + variant))
	default:
		t.Fatalf("setSample does not support the type %s", field.Type())
	}
}

func TestEveryRoutedFieldSeparatesLanes(t *testing.T) {
	var j route.Job
	var routed []string
	leafFields(reflect.ValueOf(&j).Elem(), "", func(name string, field reflect.Value) {
		setSample(t, field, 0)
		first := j
		setSample(t, field, 1)
		second := j
		field.SetZero()
		want := 1
		if !reflect.DeepEqual(first.ForRouting(), j.ForRouting()) {
			want = 2
			routed = append(routed, name)
		}
		if got := countLanes(first, j); got != want {
			t.Errorf("jobs with and without %s are in %d lanes, want %d", name, got, want)
		}
		if got := countLanes(first, second); got != want {
			t.Errorf("jobs with different values of %s are in %d lanes, want %d", name, got, want)
		}
	})
	// The router ignores priority and account, but the order of the queue depends on them.
	for _, name := range []string{"Options.Priority", "Options.Account", "Options.Needs", "Site.Shared", "Capabilities"} {
		if !slices.Contains(routed, name) {
			t.Errorf("ForRouting drops %s; it keeps only %v", name, routed)
		}
	}
}

func TestJobsThatDifferOnlyInUnroutedOptionsShareALane(t *testing.T) {
	for name, options := range map[string]route.Options{
		"name": {Name: "nightly"},
		"env":  {Env: []string{"SEED=1"}},
		"files": {
			Workdir: route.Copy, In: []string{"data"}, Out: []string{"*.png"}, Keep: []string{"target"},
			Git: true, MaxTree: 1 << 20,
		},
		"an explicit default of one cpu": {CPUs: 1},
	} {
		if got := countLanes(route.Job{Type: "work"}, route.Job{Type: "work", Options: options}); got != 1 {
			t.Errorf("%s: got %d lanes, want 1", name, got)
		}
	}
}
