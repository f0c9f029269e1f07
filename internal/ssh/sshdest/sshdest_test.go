package sshdest

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for in, want := range map[string][2]string{
		"mac":                    {"mac", "mac"},
		"me@Mac.local:2222":      {"me@Mac.local:2222", "mac"},
		"ssh://me@ad.org@gpu":    {"me@ad.org@gpu", "gpu"},
		"192.0.2.7":              {"192.0.2.7", "192.0.2.7"},
		"me@[fe80::1%eth0]:2222": {"me@[fe80::1%eth0]:2222", "fe80--1-eth0"},
		"[2001:db8::1]":          {"2001:db8::1", "2001-db8--1"},
	} {
		if d, err := Parse(in); err != nil || d.String() != want[0] || d.Name() != want[1] {
			t.Errorf("Parse(%q) = %q, named %q, %v", in, d, d.Name(), err)
		}
	}
	invalid := []string{"", "-F", "-l@x", "@x", "a b", "x;id", "$(id)", "x:0", "x:99999", "x:ssh", "fe80::1%$(id)"}
	for _, in := range invalid {
		if d, err := Parse(in); err == nil {
			t.Errorf("Parse(%q) = %+v", in, d)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("me@[fe80::1%eth0]:22")
	f.Fuzz(func(t *testing.T, s string) {
		dest, err := Parse(s)
		if err != nil {
			return
		}
		if again, _ := Parse(dest.String()); again != dest {
			t.Errorf("got %#v, and then %#v", dest, again)
		}
		looksLikeOption := strings.HasPrefix(dest.Host, "-") || strings.HasPrefix(dest.User, "-")
		if looksLikeOption || strings.ContainsAny(dest.String(), " \n'\"`$;") {
			t.Errorf("%#v is not safe to give to ssh", dest)
		}
	})
}
