package daemon

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

var odd = Service{
	Argv: []string{`/my "apps" & 100%/hecate`, "agent"},
	Env:  []string{"HECATE_HOME=/a<b>=c\n"},
	Log:  "/log",
}

func TestSystemdUnitEscapesSpecialCharacters(t *testing.T) {
	for _, want := range []string{
		`ExecStart="/my \"apps\" & 100%%/hecate" "agent"`, `Environment="HECATE_HOME=/a<b>=c\n"`, "KillMode=process",
	} {
		if !slices.Contains(strings.Split(systemdUnit(odd), "\n"), want) {
			t.Errorf("%s is not in:\n%s", want, systemdUnit(odd))
		}
	}
}

func TestLaunchdPlistEscapesSpecialCharacters(t *testing.T) {
	var read struct {
		Argv []string `xml:"dict>array>string"`
		Env  []string `xml:"dict>dict>string"`
	}
	err := xml.Unmarshal([]byte(launchdPlist(odd)), &read)
	if err != nil || !slices.Equal(read.Argv, odd.Argv) || !slices.Equal(read.Env, []string{"/a<b>=c\n"}) {
		t.Errorf("got %q, %v", read, err)
	}
}
