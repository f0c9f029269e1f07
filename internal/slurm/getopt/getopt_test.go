package getopt

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	spec := NewSpec("all/a array jobs|job/j? name/n= noheader/h")
	for _, c := range []struct {
		line    string
		permute bool
		want    string
	}{
		{"-ah -nx -n y --name=z --name w", false, "all= noheader= name=x name=y name=z name=w []"},
		{"-j7 --job=8 --noh -j 9", false, "jobs=7 jobs=8 noheader= jobs= [9]"},
		{"script -a", false, "[script -a]"},
		{"7 -a -- -h", true, "all= [7 -h]"},
		{"--a", false, "ambiguous"},
		{"--zork", false, "unrecognized option '--zork'"},
		{"-z", false, "invalid option -- 'z'"},
		{"-n", false, "option requires an argument -- 'n'"},
		{"--all=1", false, "doesn't allow an argument"},
	} {
		options, operands, err := spec.Parse(strings.Fields(c.line), c.permute)
		var words []string
		for _, o := range options {
			words = append(words, o.Name+"="+o.Value)
		}
		got := strings.Join(append(words, fmt.Sprint(operands)), " ")
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %s, %v; want %s", c.line, got, err, c.want)
		}
	}
}
