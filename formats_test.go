package main

import (
	"go/constant"
	"go/types"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// A field without a tag uses its Go name as its CBOR key. Renaming it would then lose the data that earlier releases
// have stored or sent.
func TestEveryStoredOrSentFieldHasItsKeyInATag(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, "./...")
	if err != nil {
		t.Fatal(err)
	}
	check := tagCheck{t: t, seen: map[types.Type]bool{}}
	for _, pkg := range loaded {
		// All encoding goes through the generics of packages wire and store, so their type arguments are the roots.
		for name, instance := range pkg.TypesInfo.Instances {
			if from := pkg.TypesInfo.Uses[name].Pkg().Name(); from == "wire" || from == "store" {
				for argument := range instance.TypeArgs.Types() {
					check.walk(argument, pkg.Name)
				}
			}
		}
	}
	if check.fields < 500 {
		t.Errorf("only %d fields were found; the search for encoded types is probably broken", check.fields)
	}
}

// tagCheck visits each encoded type once, and counts the fields that it has checked.
type tagCheck struct {
	t      *testing.T
	seen   map[types.Type]bool
	fields int
}

// walk checks the structs that t contains. owner names the enclosing type in error messages.
func (c *tagCheck) walk(t types.Type, owner string) {
	if c.seen[t] {
		return
	}
	c.seen[t] = true
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		custom, _, _ := types.LookupFieldOrMethod(t, true, nil, "MarshalBinary")
		if custom == nil && strings.HasPrefix(t.String(), "hecate/") {
			c.walk(t.Underlying(), t.String())
		}
	case *types.Map:
		c.walk(t.Key(), owner)
		c.walk(t.Elem(), owner)
	case interface{ Elem() types.Type }:
		c.walk(t.Elem(), owner)
	case *types.Struct:
		c.walkStruct(t, owner)
	}
}

func (c *tagCheck) walkStruct(s *types.Struct, owner string) {
	for i := range s.NumFields() {
		field, tag := s.Field(i), reflect.StructTag(s.Tag(i))
		options, tagged := tag.Lookup("cbor")
		if !tagged {
			options = tag.Get("json") // the CBOR encoder has the same fallback
		}
		key, rest, _ := strings.Cut(options, ",")
		switch {
		case rest == "toarray": // the struct is encoded by position, so its fields have no keys
			return
		case key == "-" || !field.Exported() && !field.Embedded():
			continue
		case key == "" && !field.Embedded():
			c.t.Errorf("%s.%s has no key in its tag", owner, field.Name())
		}
		c.fields++
		c.walk(field.Type(), owner)
	}
}

// releasedCalls names every call of a released version. A name is listed twice if both daemons answer to it.
var releasedCalls = strings.Fields(`
	activity add amend announce announces answer-job areas attach attach book book call-queue cancel capacity
	cards channel channel check clean clean control control copy-checkpoint discard disk-use disk-use drain
	drain-all ended exec exec fetch fetched flood follow get greet identify inspect jobs list-files listing
	loadtest locate log log lookup machines may-purge measure measure metrics needed nodes places reach read-file
	read-table received recent records remove resolve results retry route sample sample sample-ranks scout
	set-power show silence started-with stop submit supply triage unbook unbook unclaimed unshared upload
	variables waiting-on watch who who witness write-table`)

// A daemon of one version must still answer the calls of another, not least the call that replaces it.
func TestEveryReleasedCallKeepsItsName(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, "./...")
	if err != nil {
		t.Fatal(err)
	}
	declared := map[string]int{}
	for _, pkg := range loaded {
		for _, name := range pkg.Types.Scope().Names() {
			call, ok := pkg.Types.Scope().Lookup(name).(*types.Const)
			if ok && strings.Contains(call.Type().String(), "Method[") {
				declared[constant.StringVal(call.Val())]++
			}
		}
	}
	for _, name := range releasedCalls {
		if declared[name] == 0 {
			t.Errorf("the call %q is gone", name)
		}
		declared[name]--
	}
}
