package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hecate/internal/files/blob"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/job/array"
	"hecate/internal/render/text"
)

// command returns what the attempt runs, with its script and its lines of the list filled in.
func (a *agent) command(at *attempt) ([]string, error) {
	argv := slices.Clone(at.Argv)
	if i := slices.Index(argv, ""); at.Bundle.Script != (blob.Blob{}) && i >= 0 {
		script, err := os.ReadFile(a.cache.Path(at.Bundle.Script.Hash))
		if argv[i] = filepath.Join(at.dir, "script"); err != nil {
			return nil, err
		}
		if err := cmp.Or(os.MkdirAll(at.dir, 0o700), os.WriteFile(argv[i], script, 0o700)); err != nil {
			return nil, err
		}
	}
	if at.Lines > 0 {
		lines, err := a.lists.lines(a.cache.Path(at.Bundle.List.Hash), at.FirstLine, at.Lines)
		if err != nil {
			return nil, err
		}
		argv = array.ApplyLines(argv, lines)
	}
	return argv, nil
}

// lists remembers where the lines are in the lists that were used last.
type lists struct {
	mu     sync.Mutex
	byPath map[string]*array.List
}

func (l *lists) lines(path string, first int64, count int) ([]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byPath[path] == nil {
		if l.byPath == nil || len(l.byPath) >= 16 {
			l.byPath = map[string]*array.List{}
		}
		l.byPath[path] = array.NewList(path)
	}
	return l.byPath[path].Lines(first, count)
}

// environment is the login's, then the job's, then the cards that it may see.
func (a *agent) environment(at *attempt, login environ.Env, dir string) environ.Env {
	if path, replaced := environ.Env(at.Env).Lookup("PATH"); replaced {
		login = withoutInactive(login, path)
	}
	env := environ.Env{"PYTHONUNBUFFERED=1"}.With(login...) // or a log stays empty, and a kill loses what was printed
	if at.Plan.Site == "" {                                 // git must find no repository but one in the job's own tree
		env = env.Without("GIT_DIR", "GIT_WORK_TREE").With("GIT_CEILING_DIRECTORIES=" + at.volume.Machine)
	}
	env = env.With(at.Env...)
	if at.Slurm {
		env = env.With("PATH="+a.srunDir()+":"+env.Get("PATH"), "SLURM_SUBMIT_DIR="+cmp.Or(env.Get("SLURM_SUBMIT_DIR"), dir))
	}
	if at.Batch != nil { // Slurm chooses its cards
		return env.Without("HOSTNAME", "TMPDIR", "XDG_RUNTIME_DIR", "SSH_*")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	// An index means nothing in an order that the job has chosen for itself.
	ownOrder := cmp.Or(environ.Env(at.Env).Get("CUDA_DEVICE_ORDER"), busOrder) != busOrder
	return env.With(visibleCards(a.facts.Host.GPUs, at.Cards, at.CardsByUUID || ownOrder)...)
}

// activationVariables lists the variables that say that a conda environment or a venv is active, by the variable
// that holds the environment's directory.
var activationVariables = map[string][]string{
	"CONDA_PREFIX": {
		"CONDA_PREFIX", "CONDA_PREFIX_*", "CONDA_STACKED_*", "CONDA_DEFAULT_ENV", "CONDA_SHLVL", "CONDA_PROMPT_MODIFIER",
	},
	"VIRTUAL_ENV": {"VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT"},
}

// withoutInactive drops the login's activation variables for each environment whose bin directory is not on path.
func withoutInactive(login environ.Env, path string) environ.Env {
	for root, variables := range activationVariables {
		dir := login.Get(root)
		isBin := func(entry string) bool { return filepath.Clean(entry) == filepath.Join(dir, "bin") }
		if dir != "" && !slices.ContainsFunc(filepath.SplitList(path), isBin) {
			login = login.Without(variables...)
		}
	}
	return login
}

// writeSrun returns a directory with an srun in it, which batch scripts start their steps with.
func (a *agent) writeSrun() string {
	dir := a.home.Path("slurm")
	_ = os.MkdirAll(dir, 0o700) // without it, a script that calls srun says so
	_ = statedir.Replace(filepath.Join(dir, "srun"), strings.NewReader("#!/bin/sh\nexec "+text.Quote(a.binary)+` srun "$@"`+"\n"), 0o700)
	return dir
}
