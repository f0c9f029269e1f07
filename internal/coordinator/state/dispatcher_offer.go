package state

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/files/workspace"
	"hecate/internal/gang"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/slurm/sbatch"
	"hecate/internal/software/container"
	"hecate/route"
)

// offer sends an attempt whose placement has been saved.
func (d *Dispatcher) offer(a *attempt) {
	u, ok := a.unit()
	if !ok || a.sent {
		return
	}
	r, params := u.request(), u.params()
	offer := agentapi.Offer{
		Key: a.Key, Claim: a.Claim, Sharing: a.Sharing, NodeSlots: *a.node.slots(), Executor: a.Executor,
		Argv: params.Apply(argvOf(r)), Env: u.environment(a), Setup: params.ApplyToScript(r.Options.Setup),
		CardsByUUID: d.table.GPUIDs == route.ByUUID,
		MaySubmit:   r.MaySubmit() && a.Executor != route.Slurm,
		Plan:        d.layout(u.job, a), Bundle: r.Files.Sent(), Checkpoint: u.checkpointPlan(), Data: dataOn(a.node, r.Files),
		FirstLine: (int64(u.task) - 1) * int64(r.Batch), Lines: r.Batch,
	}
	offer.Bundle.Tree = offer.Plan.Tree
	offer.Python, offer.Image, offer.Input, offer.Shell = r.Files.Python, r.Files.Image, r.Fed, r.Shell
	offer.PickPort = slices.ContainsFunc(r.Options.Ports, func(p job.Port) bool { return p.Remote == 0 })
	offer.Public = agentapi.Public{Off: a.node.isPrivate(d.table), Name: publicName(r), Preemptible: r.Options.Preemptible}
	if a.Executor == route.Slurm {
		offer.Batch = d.batch(u, a.node)
	}
	if batchScript(r) != nil && a.Rank == 0 {
		addBatchScript(&offer, u)
	}
	if r.Options.IsGang() {
		addGang(&offer, u, a)
	}
	a.sent = true
	order := d.effects.order(a.node)
	order.Offers = append(order.Offers, offer)
}

func argvOf(r *jobspec.Request) []string {
	switch {
	case r.Shell:
		setsPath := slices.ContainsFunc(r.Options.Env, func(entry string) bool { return strings.HasPrefix(entry+"=", "PATH=") })
		return []string{"sh", "-c", job.ShellLine(!setsPath && r.Options.Setup == "" && r.Files.Toolset().Kind == "")}
	case r.Script != nil:
		return slices.Concat(r.Script.Interpreter, []string{""}, r.Argv[1:]) // the agent fills in the script's path
	case len(r.Argv) == 1:
		return []string{"sh", "-c", r.Argv[0]}
	}
	return r.Argv
}

// addGang makes an offer that of one part or, on a cluster, has Slurm start the parts.
func addGang(offer *agentapi.Offer, u unit, a *attempt) {
	r := u.request()
	switch {
	case a.Gang > 0:
		offer.Gang = &agentapi.Gang{Rank: a.Rank, Led: led(r), MPI: r.Options.MPI}
		if r.Options.MPI {
			offer.Argv = gang.MPICommand(totalSlots(u.run.Parts), offer.Argv)
		}
	case batchScript(r) == nil:
		offer.Argv = gang.ClusterCommand(r.Options.MPI, offer.Argv)
	}
}

// dataOn says how a node gets a job's datasets.
func dataOn(n *node, files jobspec.Files) (all []agentapi.Data) {
	for _, set := range files.Data {
		data := agentapi.Data{Set: set}
		switch {
		case set.Declared():
			data.Path = n.section.Data[set.Name]
		case !n.Local || n.isCluster():
		case files.Remote():
			data.Uploaded = true
		default:
			data.Path = set.Source
		}
		all = append(all, data)
	}
	return all
}

// addBatchScript adds the output files and the variables that a batch script expects.
func addBatchScript(offer *agentapi.Offer, u unit) {
	r := u.request()
	script := r.Script.Slurm
	run := sbatch.Run{
		Job: int64(u.job.ID), Task: int64(u.task), Array: r.Tasks, Name: r.Name(), Account: r.Options.Account,
		User: r.Script.User, Host: r.Script.Host, Node: u.run.Node,
		CPUs: r.Options.Slots(), Allocated: offer.Slots, Restarts: u.run.Attempt - 1,
		GPUs: len(offer.Cards), Memory: offer.Memory, OnCluster: offer.Batch != nil,
	}
	run.Nodes = job.NodesOf(u.run.Parts)
	if r.Files.Site.Shared { // otherwise the agent fills in the job's own directory
		run.Dir = r.Dir
	}
	offer.Traits, offer.Append = r.Script.Traits, script.Append
	offer.Stdout, offer.Stderr = script.Files(run)
	if !run.OnCluster {
		offer.Env = append(offer.Env, script.Environment(run)...)
		offer.Slurm, offer.OwnSbatch = true, script.FromSbatch
	}
}

// layout says where on its node an attempt runs, and among which files.
func (d *Dispatcher) layout(e *entry, a *attempt) workspace.Plan {
	files := e.Request.Files
	plan := workspace.Plan{Owner: a.Owner, Out: e.Request.Out(), Site: files.Site.Path, Array: !a.ownsPlace()}
	if a.ownsPlace() {
		plan.Out = e.Request.ForTask(a.Task).Out()
	}
	if !files.Site.Shared { // a shared directory's tree is only for a cluster that does not see it
		plan.Tree, plan.Start = files.Sent().Tree, files.Start
	}
	if files.Mode == route.Copy {
		plan.Project = path.Base(files.Root) + "-" + statedir.Digest(d.storeID+files.Project())
		plan.Keep = files.Kept(e.Request.Options.Keep)
	}
	return plan
}

// threadVariables tell numerical libraries how many threads to start.
var threadVariables = []string{
	"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",
	"NUMEXPR_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "RAYON_NUM_THREADS",
}

// environment returns the variables that go on top of the node's login environment.
func (u unit) environment(a *attempt) (env environ.Env) {
	r := u.request()
	cpus, threads := strconv.Itoa(a.Slots), a.Slots
	if r.Options.MPI {
		threads = 1
	} else if r.Options.IsGang() { // torchrun starts a process for each card
		threads = max(1, threads/max(1, len(a.Cards)))
	}
	if (r.Options.CPUs > 0 || r.Options.MPI) && !batchScript(r).Spans() { // a script's tasks share its cpus
		for _, name := range threadVariables {
			env = append(env, name+"="+strconv.Itoa(threads))
		}
	}
	if ports := a.Ports; len(ports) > 0 {
		env = append(env, job.PortVariables(ports[len(ports)-1])...)
	}
	env = env.With(r.Inherited...)
	if r.Files.Image != (container.Image{}) { // an image has its own, unless --env says otherwise
		env = env.Without("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "TMPDIR", "BASH_FUNC_*")
	}
	for _, entry := range r.Options.Env {
		if strings.Contains(entry, "=") {
			env = env.With(u.params().ApplyToWord(entry))
		} else {
			env = env.With(r.Inherited.Only(entry)...)
		}
	}
	if git := r.Files.Git; git.Commit != "" && !r.Files.Site.Shared {
		env = env.With("HECATE_GIT_COMMIT="+git.Commit, "HECATE_GIT_DIRTY="+cmp.Or(onlyIf(git.Dirty, "1"), "0"))
	}
	if u.isTask() {
		env = env.With("HECATE_TASK_ID=" + strconv.FormatInt(int64(u.task), 10)).With(u.params().Variables()...)
	}
	return env.With(
		"HECATE_JOB_ID="+u.job.ID.String(), "HECATE_NODE="+a.node.Name,
		"HECATE_CPUS="+cpus, "HECATE_ATTEMPT="+strconv.Itoa(u.run.Attempt))
}
