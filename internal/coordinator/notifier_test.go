package coordinator

import (
	"testing"

	"hecate/internal/protocol/clientapi"
)

func TestANotifyCommandsFailureQuotesItsLastLine(t *testing.T) {
	isolate(t, t.TempDir())
	for command, want := range map[string]string{
		"echo a warning >&2":                   "",
		"exit 2":                               "exit status 2: it said nothing",
		"echo one >&2; echo two >&2; exit 255": "exit status 255: two",
	} {
		n := notification{command, clientapi.Notice{Job: &clientapi.Job{}}}
		expect(t, command, n.run(t.Context()), want)
	}
}
