package slurmcli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/slurm/getopt"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

const scontrolOptions = `all/a clusters|cluster/M= details/d federation future/F help/h hide json
	local oneliner/o quiet/Q sibling
	usage verbose/v version/V yaml`

func (c *command) scontrol(ctx context.Context, args []string) error {
	f, _, words, err := c.parse(getopt.NewSpec(scontrolOptions), args, true)
	if err != nil {
		return err
	}
	if err := c.refuse(f, "json", "yaml"); err != nil {
		return err
	}
	if len(words) == 0 {
		return c.errorf("hecate's scontrol is not interactive; give it a command, such as: show job ID")
	}
	amend := func(key route.Key, value string) jobAction {
		return func(ref job.Ref, _ *record) error {
			return c.amend(ctx, ref, []route.Setting{{Key: key, Value: value}})
		}
	}
	switch verb := strings.ToLower(words[0]); verb {
	case "show", "sho":
		return c.show(ctx, words[1:], f.has("oneliner"))
	case "update":
		return c.update(ctx, words[1:])
	case "hold", "uhold", "holdu":
		return c.eachJob(ctx, words, amend("hold", "true"))
	case "release":
		return c.eachJob(ctx, words, amend("hold", "false"))
	case "requeue", "requeuehold":
		return c.eachJob(ctx, words, func(ref job.Ref, _ *record) error { return c.requeue(ctx, ref, verb == "requeuehold") })
	case "ping":
		if _, err := c.records(ctx, clientapi.RecordQuery{Refs: []job.Ref{{}}}); err != nil {
			return err
		}
		c.println("Slurmctld(primary) at " + text.Clean(c.client.Overview().Host) + " is UP")
		return nil
	case "version":
		c.println("slurm " + version)
		return nil
	case "suspend", "resume", "top", "notify", "write", "create", "delete", "reconfigure",
		"reboot", "listpids", "wait_job", "token":
		return c.errorf("hecate cannot honour %s", verb)
	}
	return failure{"invalid keyword: " + words[0], 1}
}

// jobAction is given the id that was typed, and the first record that it names.
type jobAction func(job.Ref, *record) error

// eachJob acts on the jobs that follow a verb, and words the errors as scontrol does.
func (c *command) eachJob(ctx context.Context, words []string, act jobAction) error {
	var ids, problems []string
	for _, word := range words[1:] {
		ids = append(ids, splitList(word[strings.IndexByte(word, '=')+1:])...)
	}
	if len(ids) == 0 {
		return failure{"too few arguments for keyword:" + words[0], 1}
	}
	for _, id := range ids {
		ref, err := sbatch.ParseID(id)
		var known []*record
		if err == nil {
			if known, err = c.records(ctx, clientapi.RecordQuery{Refs: []job.Ref{ref}, Ended: ever}); err != nil {
				return err
			}
		}
		if len(known) == 0 {
			problems = append(problems, "Invalid job id specified for job "+id)
		} else if err := act(ref, known[0]); err != nil {
			if _, slurms := errors.AsType[failure](err); slurms {
				problems = append(problems, err.Error()+" for job "+id)
			} else {
				problems = append(problems, "scontrol: error: "+err.Error())
			}
		}
	}
	if len(problems) > 0 {
		return failure{strings.Join(problems, "\n"), 1}
	}
	return nil
}

func (c *command) amend(ctx context.Context, ref job.Ref, settings []route.Setting) error {
	queue, err := c.queue()
	if err == nil && settings[0].Key == "hold" {
		_, err = queue.Hold(ctx, ref, settings[0].Value == "true")
	} else if err == nil {
		_, err = queue.Update(ctx, clientapi.Amendment{Ref: ref, Flags: settings})
	}
	return err
}

func (c *command) requeue(ctx context.Context, ref job.Ref, hold bool) error {
	if hold && ref.Task != job.Whole {
		return errors.New("hecate can hold only a whole array; requeue the task without a hold")
	}
	signal.Ignore(syscall.SIGTERM) // a job that requeues itself must learn that it has worked
	request := clientapi.ControlRequest{Ref: ref, Action: clientapi.Requeue}
	if hold {
		request.Action = clientapi.RequeueHeld
	}
	_, err := ask(ctx, c, clientapi.Control, request)
	switch {
	case wire.TryLater.Is(err):
		return failure{message: "Job is pending execution"}
	case wire.Rejected.Is(err):
		return failure{message: "Requested operation is presently disabled"}
	}
	return err
}

// updatable maps the fields of a job that can be updated to sbatch's options.
var updatable = map[string]string{
	"timelimit": "time", "name": "job-name", "jobname": "job-name", "account": "account", "starttime": "begin",
	"numcpus": "cpus-per-task", "mincpusnode": "cpus-per-task", "minmemorynode": "mem", "dependency": "dependency",
	"features": "constraint", "reqnodelist": "nodelist", "excnodelist": "exclude", "gres": "gres",
}

func (c *command) update(ctx context.Context, words []string) error {
	fields := map[string]string{}
	for i := 0; i < len(words); i++ {
		name, value, paired := strings.Cut(words[i], "=")
		if !paired && i+1 < len(words) { // as in "job 7"
			i++
			value = words[i]
		}
		fields[strings.ToLower(name)] = value
	}
	if nodes := cmp.Or(fields["nodename"], fields["node"]); nodes != "" {
		return c.updateNodes(ctx, nodes, fields)
	}
	id := cmp.Or(fields["jobid"], fields["job"])
	maps.DeleteFunc(fields, func(name, _ string) bool { return name == "jobid" || name == "job" })
	if id == "" || len(fields) == 0 {
		return failure{"No valid entity in update command\nInput line must include \"NodeName\" or \"JobId\", and a change", 1}
	}
	settings, err := c.settingsOf(fields)
	if err != nil {
		return err
	}
	return c.eachJob(ctx, []string{"update", id}, func(ref job.Ref, r *record) error {
		own := settings
		if total, err := strconv.Atoi(fields["numcpus"]); err == nil { // hecate's cpus are for each node
			each := (total + r.nodeCount() - 1) / r.nodeCount()
			own = append(slices.Clip(own), route.Setting{Key: "cpus", Value: strconv.Itoa(each)})
		}
		return c.amend(ctx, ref, own)
	})
}

// settingsOf translates the fields of an update as it would the directives of a script.
func (c *command) settingsOf(fields map[string]string) (settings []route.Setting, err error) {
	for name, value := range fields {
		if nice, err := strconv.Atoi(value); name == "nice" && err == nil {
			settings = append(settings, route.Setting{Key: "priority", Value: strconv.Itoa(-nice)})
			continue
		}
		script, err := sbatch.Parse(nil, nil, []sbatch.Directive{{Name: updatable[name], Value: value}})
		if updatable[name] == "" || err != nil || len(script.Settings) == 0 {
			return nil, failure{"Update of this parameter is not supported: " + name + "=" + value + "\nRequest aborted", 1}
		}
		settings = append(settings, script.Settings...)
	}
	return settings, nil
}

func (c *command) updateNodes(ctx context.Context, nodes string, fields map[string]string) error {
	names, err := text.Expand(nodes)
	state := strings.ToLower(fields["state"])
	request := clientapi.DrainRequest{
		Nodes: names, Reason: fields["reason"], Resume: state == "resume" || state == "undrain" || state == "idle",
	}
	if err == nil && !request.Resume && state != "drain" {
		return c.errorf("hecate can change only a node's State, to DRAIN or RESUME")
	}
	if err != nil {
		return err
	}
	changed, err := ask(ctx, c, clientapi.Drain, request)
	for _, n := range changed {
		if request.Resume && n.Paused {
			return c.errorf("%s stays drained %s", n.Name, text.Clean(n.Reason))
		}
	}
	return err
}
