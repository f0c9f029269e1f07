package daemon

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

var odd = Service{Argv: []string{`/my "apps" & 100%/hecate`, "agent"}, Env: []string{"HECATE_HOME=/a<b>=c\n"}, Log: "/log"}

func TestAUnitKeepsOddWordsWhole(t *testing.T) {
	for _, want := range []string{`ExecStart="/my \"apps\" & 100%%/hecate" "agent"`, `Environment="HECATE_HOME=/a<b>=c\n"`, "KillMode=process"} {
		if !slices.Contains(strings.Split(unit(odd), "\n"), want) {
			t.Errorf("%s is not in:\n%s", want, unit(odd))
		}
	}
}

func TestALaunchAgentKeepsOddWordsWhole(t *testing.T) {
	var read struct {
		Argv []string `xml:"dict>array>string"`
		Env  []string `xml:"dict>dict>string"`
	}
	if err := xml.Unmarshal([]byte(plist(odd)), &read); err != nil || !slices.Equal(read.Argv, odd.Argv) || !slices.Equal(read.Env, []string{"/a<b>=c\n"}) {
		t.Errorf("got %q, %v", read, err)
	}
}
