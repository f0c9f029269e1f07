package agent

import (
	"strings"
	"testing"

	"hecate/internal/host/environ"
)

func TestAReplacedPathDeactivatesTheLoginsEnvironments(t *testing.T) {
	outfit := outfitter{storage: &storage{registry: newRegistry()}}
	const conda, venv = "CONDA_PREFIX=/c CONDA_DEFAULT_ENV=base CONDA_SHLVL=1", "VIRTUAL_ENV=/v"
	login := environ.Env(strings.Fields("PATH=/v/bin:/c/bin:/bin CONDA_EXE=/c/bin/conda " + conda + " " + venv))
	for offered, want := range map[string]string{
		"A=1":                                   conda + " " + venv,
		"PATH=/bin":                             "",
		"PATH=/c/bin/:/bin":                     conda,
		"PATH=/c/condabin:/v/bin":               venv,
		"PATH=/mine/bin:/bin VIRTUAL_ENV=/mine": "VIRTUAL_ENV=/mine",
	} {
		at := &attempt{volume: &volume{}}
		at.Env = strings.Fields(offered)
		got := strings.Join(outfit.environment(at, login, "/").Only("CONDA_*", "VIRTUAL_*"), " ")
		if want := strings.TrimSpace("CONDA_EXE=/c/bin/conda " + want); got != want {
			t.Errorf("with %s:\ngot  %s\nwant %s", offered, got, want)
		}
	}
}
