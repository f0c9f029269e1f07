package job

import "testing"

func TestParsePort(t *testing.T) {
	for typed, want := range map[string]Port{
		"8888": {Remote: 8888}, "9000:8888": {9000, 8888}, "Auto": {}, "9000:auto": {Local: 9000}, "auto:80": {Remote: 80},
	} {
		got, err := ParsePort(typed)
		if again, _ := ParsePort(got.String()); err != nil || got != want || again != want {
			t.Errorf("%q: got %+v, then %+v, and %v", typed, got, again, err)
		}
	}
	for _, typed := range []string{"", "0", "65536", "-1", "1:", ":1", "1:2:3", "http"} {
		if _, err := ParsePort(typed); err == nil {
			t.Errorf("%q was accepted", typed)
		}
	}
}
