package agentapi

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// released lists the keys of an Offer that every agent honours.
var released = strings.Fields(`Store Job Task Attempt Stamp Slots Memory Cards VRAM Time Convoy Patience
	NodeSlots Executor Argv Env Setup FirstLine Lines Stdout Stderr Append Slurm
	Batch.StageDir Batch.Options Batch.Env Batch.Limit
	Plan.Owner Plan.Project Plan.Tree.Hash Plan.Tree.Size Plan.Start Plan.Keep Plan.Out Plan.Site Plan.Array
	Bundle.Tree.Hash Bundle.Tree.Size Bundle.Script.Hash Bundle.Script.Size Bundle.List.Hash Bundle.List.Size`)

// keys returns the paths of the CBOR keys in a type, except those that a capability covers.
func keys(t reflect.Type, path string) (all []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for _, c := range capabilities {
		if c.field == path && path != "" {
			return nil
		}
	}
	if t.Kind() != reflect.Struct {
		return []string{path}
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("cbor"), ",")
		if name != "-" {
			all = append(all, keys(field.Type, strings.Trim(path+"."+name, "."))...)
		}
	}
	return all
}

func TestEveryNewFieldOfAnOfferHasACapability(t *testing.T) {
	present := keys(reflect.TypeFor[Offer](), "")
	for _, key := range present {
		if !slices.Contains(released, key) {
			t.Errorf("an older agent would ignore %s; add a row to capabilities", key)
		}
	}
	for _, key := range released {
		if !slices.Contains(present, key) {
			t.Errorf("%s is no longer sent", key)
		}
	}
}
