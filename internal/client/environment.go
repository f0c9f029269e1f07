package client

import (
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// choosesPython matches a command that selects its own Python environment.
var choosesPython = text.NewPattern(`\bactivate\b|\b(uv|conda|mamba|micromamba|pixi|poetry) +run\b|/bin/python`)

// hintAtPython warns that the job will not run in the Python environment that is active here.
func (p *Prepared) hintAtPython() {
	command := strings.Join(p.Argv, " ")
	if p.script != nil {
		command = string(p.script.Text)
	}
	chosen := p.options.Setup != "" || p.Files.Toolset().Kind != "" || p.setsPath()
	if chosen || p.TakesEnvironment() || choosesPython().MatchString(command) {
		return
	}
	if name, activate := activePython(p.Env, command); name != "" {
		p.noticef("%s is active here, but a job gets its node's login environment; "+
			"--setup %s activates it on a node that has it, and --python builds the project's", name, text.Quote(activate))
	}
}

func (p *Prepared) setsPath() bool {
	return slices.ContainsFunc(p.options.Env, func(entry string) bool {
		return entry == "PATH" || strings.HasPrefix(entry, "PATH=")
	})
}

// activePython describes the venv or conda environment that is active in env, and returns the shell line that
// activates it. Both results are empty if there is none that matters to command.
func activePython(env environ.Env, command string) (name, activate string) {
	if venv := env.Get("VIRTUAL_ENV"); venv != "" {
		return "the venv " + venv, ". " + text.Quote(filepath.Join(venv, "bin", "activate"))
	}
	conda := env.Get("CONDA_DEFAULT_ENV")
	// Most logins activate base, so it counts only for a command that mentions python.
	if conda == "" || conda == "base" && !strings.Contains(command, "python") {
		return "", ""
	}
	tool := "conda"
	if env.Get("CONDA_EXE") == "" && env.Get("MAMBA_EXE") != "" {
		tool = filepath.Base(env.Get("MAMBA_EXE"))
	}
	return "the conda environment " + conda, tool + " activate " + text.Quote(conda)
}
