package array_test

import (
	"cmp"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"hecate/internal/job/array"
)

func labels(parts ...array.Grid) string {
	g, err := array.Product(parts...)
	if err != nil {
		return err.Error()
	}
	var all []string
	for i := range g.Rows {
		all = append(all, g.Label(int64(i+1)))
	}
	return strings.Join(all, " ")
}

func TestAGridHasATaskForEachCombination(t *testing.T) {
	for axes, want := range map[string]string{
		"lr=0.10,1e-3 seed=1..2": "lr=0.10,seed=1 lr=0.10,seed=2 lr=1e-3,seed=1 lr=1e-3,seed=2",
		"n=08..10,-1..0":         "n=08 n=09 n=10 n=-1 n=0",
		"path=../a,a..b":         "path=..%2Fa path=a..b",
		"opt=Adam,adam,sgd":      "opt=Adam#1 opt=adam#2 opt=sgd",
		"a=1 A=2":                "the parameter A is given twice",
		"a=1..101 b=1..100":      "it makes more than 10000 tasks, which is the limit for a grid",
		"a=1..99999999999":       "it makes more than 10000 tasks, which is the limit for a grid",
		"a=3..1":                 "the range 3..1 ends before it starts",
		"a=0.1..0.5":             "0.1..0.5 is not a range of whole numbers; list its values with commas",
		"a=1,":                   "a has an empty value",
	} {
		var parts []array.Grid
		got := ""
		for axis := range strings.FieldsSeq(axes) {
			part, err := array.ParseAxis(axis)
			if parts = append(parts, part); err != nil {
				got = err.Error()
			}
		}
		if got = cmp.Or(got, labels(parts...)); got != want {
			t.Errorf("%s: got %q, want %q", axes, got, want)
		}
	}
}

func TestAGridIsReadAsSpreadsheetsSaveIt(t *testing.T) {
	const want = "[a b] [[0,5 x] [2 ]]"
	utf16 := "\xff\xfe" + strings.Join(strings.Split("a\tb\r\n0,5\tx\r\n2\t\r\n", ""), "\x00") + "\x00"
	for _, file := range []string{
		"a,b\n\"0,5\",x\n2,\n", "\ufeffa;b\r\n0,5;x\r\n2;", utf16, "sep=|\na|b\n0,5|x\n2|\n", "a,b\r\"0,5\",x\r2,\r",
		",a,b\n0,\"0,5\",x\n1,2,\n",
		"\n\"a\", \"b\",,\n\n,,,\n\"0,5\", x ,,\n2,,,\n\n",
	} {
		if g, err := array.ReadGrid(strings.NewReader(file)); fmt.Sprint(g.Names, g.Rows) != want {
			t.Errorf("%q: got %v, %v", file, g, err)
		}
	}
	for file, cause := range map[string]string{
		"": "no tasks", "a,b\n": "no tasks", "a,b\n1,2\n1,2,3": "line 3: it has 3 values", "a,b\n1": "line 2: it has 1 value",
		"a,,b\n1,2,3": "has no name", "a\n\"1": "line 2", "a\ncaf\xe9": "not UTF-8",
	} {
		if _, err := array.ReadGrid(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %s", file, err, cause)
		}
	}
}

func TestAValueStaysTextInAnyCommand(t *testing.T) {
	const value = "a  'b' \"c\" $(echo d) `e` {y} * \\\n;"
	params := array.Params{{Name: "x", Value: value}, {Name: "y", Value: "why"}}
	for _, argv := range [][]string{
		{"printf", "%s", "{x}"}, {"sh", "-c", "printf %s {x}"}, {"sh", "-c", `printf %s "{x}"`}, {"sh", "-c", "printf %s '{x}'"},
		{"sh", "-c", `x=; printf %s "${x}$(printf %s {x})"`},
	} {
		applied := params.Apply(argv)
		if out, err := exec.CommandContext(t.Context(), applied[0], applied[1:]...).Output(); string(out) != value {
			t.Errorf("%q printed %q, %v", argv, out, err)
		}
	}
}
