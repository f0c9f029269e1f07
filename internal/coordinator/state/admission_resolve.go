package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/units"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// maxRequest bounds a command with its variables, in bytes. Systems refuse to start much more.
const maxRequest = 1 << 20

func requestOf(sub clientapi.Submission) jobspec.Request {
	return jobspec.Request{
		Type: sub.Type, Argv: sub.Argv, Dir: sub.Dir, RealDir: sub.RealDir, Flags: sub.Flags, Payload: sub.Payload,
	}
}

// resolve fills in a request's options from the table, and checks it. env is the submitter's environment.
func (ad *Admission) resolve(r jobspec.Request, env environ.Env) (*jobspec.Request, error) {
	if ad.tableError != "" {
		return nil, wire.Invalid.Errorf("%s", ad.tableError)
	}
	r.Type = typeName(r.Type)
	options, err := ad.table.Resolve(r.Type, r.Flags)
	if ad.serving && ad.table.Types[r.Type] == nil {
		err = fmt.Errorf("%w (in %s, which `hecate edit` opens)", err, ad.tableName())
	}
	if err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	wasSensitive := r.Options.Sensitive
	r.Options = options
	r.Options.Sensitive = options.Sensitive || wasSensitive || ad.files.sensitive(&r)
	if err := inherit(&r, env); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	if err := ad.check(&r); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	return &r, nil
}

// typeName returns the table's name for a job type as it was typed.
func typeName(typed string) string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(typed)), route.DefaultType)
}

// inherit keeps those of the submitter's variables that the job asks for. A retry keeps the first submitter's.
func inherit(r *jobspec.Request, env environ.Env) error {
	known := env.With(r.Inherited...)
	if !r.TakesEnvironment() {
		r.Inherited = nil
	} else if r.Inherited == nil {
		r.Inherited = sbatch.Inherited(env)
	}
	for _, name := range r.Options.Env {
		if value, set := known.Lookup(name); set {
			r.Inherited = r.Inherited.With(name + "=" + value)
		} else if slices.Contains(r.Flags, route.Setting{Key: "env", Value: name}) && !strings.Contains(name, "=") {
			return fmt.Errorf("--env: %s is not set here; write %[1]s=VALUE", name)
		}
	}
	return nil
}

// check refuses a request that names a node or a job which does not exist, or that could not be started. A type's
// prefer may name any node, as it is only an order, and a script's --exclude may name a cluster's machines.
func (ad *Admission) check(r *jobspec.Request) error {
	flags, _ := route.Options{}.With(r.Flags...) // they have been checked already
	for _, name := range append(flags.Prefer, r.Options.Node) {
		if name == "" {
			continue
		}
		if _, err := ad.nodes.find(name); err != nil {
			return err
		}
	}
	for _, id := range r.Options.Parents() {
		if _, err := ad.jobs.find(job.ID(id).Ref()); err != nil {
			return &wire.Error{Kind: wire.Invalid, Message: "it cannot come after that job: " + err.Error(), UnknownJob: true}
		}
	}
	if r.TasksApart() && r.Tasks.Len() > array.MaxApart {
		return fmt.Errorf("it has %d tasks, but with --task-dirs, --checkpoint or --failover each needs its own directory, "+
			"and the limit is %d", r.Tasks.Len(), array.MaxApart)
	}
	if err := cmp.Or(checkSize(r), checkInteractive(r)); err != nil {
		return err
	}
	return r.Options.CheckCardVariables()
}

// checkInteractive refuses a shell, or a job that reads its client's input, with options that would start it twice.
func checkInteractive(r *jobspec.Request) error {
	o := r.Options
	switch err := checkGang(r); {
	case err != nil:
		return err
	case r.Shell && len(r.Tasks) > 0:
		return errors.New("a shell cannot be an array")
	case !r.Fed:
		return nil
	case len(r.Tasks) > 0:
		return errors.New("--stdin feeds one job, not an array; --each - gives each line of the input to a task")
	case o.Executor == route.Tmux:
		return errors.New("--stdin cannot be used in tmux, where the terminal is the job's input")
	case o.Retries > 0 || o.Preemptible || o.Failover > 0:
		return errors.New("--stdin cannot be used with --retries, --preemptible or --failover, " +
			"since input can be read only once")
	}
	return nil
}

func checkSize(r *jobspec.Request) error {
	size := 0
	for _, word := range slices.Concat(r.Argv, r.Options.Env, r.Inherited) {
		if strings.Contains(word, "\x00") {
			return errors.New("the command holds a NUL byte")
		}
		size += len(word) + 1
	}
	if size > maxRequest {
		return fmt.Errorf("the command and its variables are %s over the limit of %s",
			units.Bytes(int64(size-maxRequest)), units.Bytes(maxRequest))
	}
	return nil
}
