package submit

import (
	"slices"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/protocol/clientapi"
	"hecate/route"
	"hecate/ui/internal/mirror"
	"hecate/ui/internal/screen"
)

// swarmHost is a host that has only a mirror.
type swarmHost struct {
	screen.Host
	swarm *mirror.Mirror
}

func (h swarmHost) Swarm() *mirror.Mirror { return h.swarm }

func newTestForm() *Form {
	swarm := mirror.New()
	swarm.Apply(clientapi.Update{
		Overview: &clientapi.Overview{Types: []string{"default", "render", "tests"}},
		Nodes:    []clientapi.Node{{Name: "gpu1"}, {Name: "laptop"}, {Name: "mac", Tags: []string{"metal"}}},
	})
	return newForm(swarmHost{swarm: swarm}, nil)
}

func (f *Form) typeText(s string) { f.Type(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(s)}) }

func (f *Form) tabTo(key route.Key) {
	for f.focused() != key {
		f.NextField()
	}
}

func expectDraft(t *testing.T, f *Form, jobType, command string, flags ...route.Setting) {
	t.Helper()
	got, err := f.draft()
	sameCommand := slices.Equal(got.Argv, []string{command})
	if err != nil || got.Type != jobType || !sameCommand || !slices.Equal(got.Flags, flags) {
		t.Errorf("got %q %q %v, %v; want %q %q %v", got.Type, got.Argv, got.Flags, err, jobType, command, flags)
	}
}

func TestHistoryStopsAtItsEndsAndKeepsTheTypedText(t *testing.T) {
	f := newTestForm()
	f.history = []clientapi.Request{{Type: "tests", Command: "go test"}, {Type: "default", Command: "make"}}
	f.typeText("unsent")
	for range 3 {
		f.PreviousChoice()
	}
	expectDraft(t, f, "", "make")
	f.NextChoice()
	expectDraft(t, f, "tests", "go test")
	for range 2 {
		f.NextChoice()
	}
	expectDraft(t, f, "", "unsent")
}

func TestFieldsAreCompletedAndFlagsParsed(t *testing.T) {
	f := newTestForm()
	f.typeText("make")
	f.tabTo(typeField)
	f.typeText("re")
	f.tabTo("node")
	f.NextChoice()
	f.NextChoice()
	f.tabTo("needs")
	f.typeText("ram>=8,me")
	f.tabTo(flagsField)
	f.typeText("--sensitive --max-wait=5m --env 'A=b c'")
	expectDraft(t, f, "render", "make", []route.Setting{
		{Key: "node", Value: "laptop"},
		{Key: "needs", Value: "ram>=8,metal"},
		{Key: "sensitive", Value: "true"},
		{Key: "max_wait", Value: "5m"},
		{Key: "env", Value: "A=b c"},
	}...)
}
