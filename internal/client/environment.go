package client

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// handDown gives a batch script its submitter's umask, as sbatch does. Resource limits go only where the
// environment does by default: those of a laptop mean nothing on another kind of machine.
func (p *Prepared) handDown() {
	if p.Script == nil || p.Script.Slurm == nil {
		return
	}
	own := environ.OwnTraits()
	limits := maps.Clone(own.Limits)
	maps.DeleteFunc(limits, func(name string, _ environ.Limit) bool { return !p.Files.Site.Shared || !p.script.Propagates(name) })
	p.Script.Traits = &environ.Traits{Umask: own.Umask, Limits: limits}
}

// choosesPython matches a command that sees to its own environment.
var choosesPython = text.NewPattern(`\bactivate\b|\b(uv|conda|mamba|micromamba|pixi|poetry) +run\b|/bin/python`)

// hintAtEnvironment warns that the Python environment which is active here does not follow the job.
func (p *Prepared) hintAtEnvironment() {
	env, command := environ.Env(p.Env), strings.Join(p.Argv, " ")
	if p.script != nil {
		command = string(p.script.Text)
	}
	setsPath := slices.ContainsFunc(p.options.Env, func(entry string) bool { return entry == "PATH" || strings.HasPrefix(entry, "PATH=") })
	if p.options.Setup != "" || setsPath || p.TakesEnvironment() || choosesPython().MatchString(command) {
		return
	}
	const advice = "%s is active here, but a job gets its node's login environment; --setup %s activates it on a node that has it"
	if venv := env.Get("VIRTUAL_ENV"); venv != "" {
		p.Notices = append(p.Notices, fmt.Sprintf(advice, "the venv "+venv, text.Quote(". "+text.Quote(filepath.Join(venv, "bin", "activate")))))
		return
	}
	// Most logins activate base, whatever they go on to run.
	if name := env.Get("CONDA_DEFAULT_ENV"); name != "" && (name != "base" || strings.Contains(command, "python")) {
		tool := "conda"
		if env.Get("CONDA_EXE") == "" && env.Get("MAMBA_EXE") != "" {
			tool = filepath.Base(env.Get("MAMBA_EXE"))
		}
		p.Notices = append(p.Notices, fmt.Sprintf(advice, "the conda environment "+name, text.Quote(tool+" activate "+text.Quote(name))))
	}
}
