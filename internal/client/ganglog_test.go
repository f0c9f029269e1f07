package client

import (
	"strings"
	"testing"

	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
)

func TestAHeldLineSurvivesTheReuseOfTheLinesBeforeIt(t *testing.T) {
	var got strings.Builder
	lines := lineCutter{held: map[bool][]byte{}, handle: func(part clientapi.LogPart) error {
		for _, chunk := range part.Chunks {
			got.Write(chunk.Data)
			clear(chunk.Data[:cap(chunk.Data)])
		}
		return nil
	}}
	for _, data := range []string{"one\ntw", "o\n"} {
		if err := lines.add(clientapi.LogPart{Chunks: []joblog.Chunk{{Data: []byte(data)}}}); err != nil {
			t.Fatal(err)
		}
	}
	if got.String() != "one\ntwo\n" {
		t.Errorf("got %q", got.String())
	}
}
