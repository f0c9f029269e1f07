package state

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// offer sends an attempt whose placement has been saved.
func (s *State) offer(a *attempt) {
	u, ok := s.unitOf(a)
	if !ok || a.sent {
		return
	}
	r := u.request()
	offer := agentapi.Offer{
		Key: a.Key, Claim: a.Claim, Sharing: a.Sharing, NodeSlots: *a.node.slots(), Executor: a.Executor, Argv: r.Argv, Env: u.environment(),
		Setup: r.Options.Setup, Plan: s.layout(u, a), Bundle: r.Files.Sent(), FirstLine: (int64(u.task) - 1) * int64(r.Batch), Lines: r.Batch,
	}
	offer.Bundle.Tree = offer.Plan.Tree
	offer.CardsByUUID = s.table.GPUIDs == route.ByUUID
	if r.Script != nil {
		offer.Argv = slices.Concat(r.Script.Interpreter, []string{""}, r.Argv[1:])
	} else if len(r.Argv) == 1 {
		offer.Argv = []string{"sh", "-c", r.Argv[0]}
	}
	if a.Executor == route.Slurm {
		offer.Batch = s.batch(u, a.node)
	}
	if r.Script != nil && r.Script.Slurm != nil {
		run := sbatch.Run{
			Job: int64(u.ID), Task: int64(u.task), Array: r.Tasks, Name: r.Name(), User: r.Script.User, Dir: r.Dir, Host: r.Script.Host,
			Node: u.Node, Account: r.Options.Account, CPUs: a.Slots, GPUs: len(a.Cards), Memory: a.Memory, OnCluster: offer.Batch != nil,
		}
		if !r.Files.Site.Shared {
			run.Dir = "" // the agent puts the job's own directory there
		}
		offer.Traits = r.Script.Traits
		offer.Stdout, offer.Stderr = r.Script.Slurm.Files(run)
		if offer.Append = r.Script.Slurm.Append; !run.OnCluster {
			offer.Env, offer.Slurm = append(offer.Env, r.Script.Slurm.Environment(run)...), true
		}
	}
	order := s.tell(a.node)
	a.sent, order.Offers = true, append(order.Offers, offer)
}

func (s *State) layout(u unit, a *attempt) workspace.Plan {
	files := u.Request.Files
	plan := workspace.Plan{Owner: a.Owner, Tree: files.Sent().Tree, Start: files.Start, Out: u.Request.Out(), Site: files.Site.Path, Array: u.isArray()}
	if files.Site.Shared { // any tree is for a cluster that does not see it
		plan.Tree, plan.Start = blob.Blob{}, ""
	}
	if files.Mode == route.Copy {
		plan.Project, plan.Keep = path.Base(files.Root)+"-"+statedir.Digest(s.meta.ID+files.Root), files.Kept(u.Request.Options.Keep)
	}
	return plan
}

// threadVariables tell numerical libraries how many threads to start.
var threadVariables = []string{
	"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "RAYON_NUM_THREADS",
}

func (u unit) environment() (env environ.Env) {
	options, inherited := u.request().Options, u.request().Inherited
	cpus := strconv.Itoa(options.Slots())
	if options.CPUs > 0 && !u.routable().Spans { // the cpus of a script with several tasks are not one process's
		for _, name := range threadVariables {
			env = append(env, name+"="+cpus)
		}
	}
	env = env.With(inherited...)
	for _, entry := range options.Env {
		if strings.Contains(entry, "=") {
			env = env.With(entry)
		} else {
			env = env.With(inherited.Only(entry)...)
		}
	}
	if git := u.Request.Files.Git; git.Commit != "" && !u.Request.Files.Site.Shared {
		env = env.With("HECATE_GIT_COMMIT="+git.Commit, "HECATE_GIT_DIRTY="+cmp.Or(when(git.Dirty, "1"), "0"))
	}
	if u.task != job.Whole {
		env = env.With("HECATE_TASK_ID=" + strconv.FormatInt(int64(u.task), 10))
	}
	return env.With("HECATE_JOB_ID="+u.ID.String(), "HECATE_NODE="+u.Node, "HECATE_CPUS="+cpus, "HECATE_ATTEMPT="+strconv.Itoa(u.Attempt))
}
