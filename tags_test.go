package main

import (
	"go/types"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Without a tag, a field's Go name is its CBOR key, and renaming the field would lose what releases have stored.
func TestEveryStoredOrSentFieldHasItsKeyInATag(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, "./...")
	if err != nil {
		t.Fatal(err)
	}
	check := tagCheck{t: t, seen: map[types.Type]bool{}}
	for _, pkg := range loaded {
		for name, instance := range pkg.TypesInfo.Instances { // every encoding goes through a generic of these two
			if from := pkg.TypesInfo.Uses[name].Pkg().Name(); from == "wire" || from == "store" {
				for argument := range instance.TypeArgs.Types() {
					check.walk(argument, pkg.Name)
				}
			}
		}
	}
	if check.fields < 500 {
		t.Errorf("only %d fields were found", check.fields)
	}
}

type tagCheck struct {
	t      *testing.T
	seen   map[types.Type]bool
	fields int
}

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
			options = tag.Get("json") // as the encoder does
		}
		key, rest, _ := strings.Cut(options, ",")
		switch {
		case rest == "toarray": // its fields have positions, not keys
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
