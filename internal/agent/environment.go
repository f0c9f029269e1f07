package agent

import (
	"cmp"
	"path/filepath"
	"slices"

	"hecate/internal/host/environ"
)

// environment returns the login's variables, overlaid with the job's and then with those that select its cards.
func (o *outfitter) environment(at *attempt, login environ.Env, dir string) environ.Env {
	if path, replaced := environ.Env(at.Env).Lookup("PATH"); replaced {
		login = withoutInactive(login, path)
	}
	// With buffering, Python's log would stay empty, and a kill would lose what it had printed.
	env := environ.Env{"PYTHONUNBUFFERED=1"}.With(login...)
	env = env.Without("HECATE_QUEUE") // the login's choice must not replace the job's own queue
	if at.Plan.Site == "" {           // git must not find a repository outside the job's own tree
		env = env.Without("GIT_DIR", "GIT_WORK_TREE").With("GIT_CEILING_DIRECTORIES=" + at.volume.Machine)
	}
	env = withQueue(env.With(o.dataVariables(at)...).With(at.Env...), o.home, &at.Offer, dir)
	if at.Slurm {
		env = o.withSlurm(at, env, dir)
	}
	if at.Batch != nil { // Slurm chooses the cards
		return env.Without("HOSTNAME", "TMPDIR", "XDG_RUNTIME_DIR", "SSH_*")
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// Indices would be wrong if the job has chosen another device order.
	ownOrder := cmp.Or(environ.Env(at.Env).Get("CUDA_DEVICE_ORDER"), busOrder) != busOrder
	env = env.With(visibleCards(o.facts.Host.GPUs, at.Cards, at.CardsByUUID || ownOrder)...)
	if at.Slurm && len(at.Cards) > 0 {
		env = env.With("SLURM_JOB_GPUS=" + cmp.Or(env.Get("CUDA_VISIBLE_DEVICES"), env.Get("ROCR_VISIBLE_DEVICES")))
	}
	return env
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
