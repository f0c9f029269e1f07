package container

import (
	"slices"
	"strings"
	"testing"

	"hecate/internal/host/environ"
)

// No real card has met a container, so this pins the flags that the runtimes document.
func TestCardsArePassedIn(t *testing.T) {
	flags := map[Runtime]string{Apptainer: "--nv", Podman: "--device=nvidia.com/gpu=all", Docker: "--gpus=all"}
	for runtime, flag := range flags {
		spec := Spec{Runtime: runtime, Program: string(runtime), Image: "docker://x", Variables: []string{"TOKEN"}}
		for _, cards := range []string{"", "1"} {
			argv, _ := spec.Wrap(Command{Argv: []string{"true"},
				Env: environ.Env{"CUDA_VISIBLE_DEVICES=" + cards, "TOKEN=secret"}})
			if slices.Contains(argv, flag) != (cards != "") || strings.Contains(strings.Join(argv, " "), "secret") {
				t.Errorf("%s with the cards %q: %q", runtime, cards, argv)
			}
		}
	}
}
