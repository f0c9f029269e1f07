package slurmcli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/slurm/getopt"
)

const squeueOptions = `account/A= all/a array/r array-unique clusters|cluster/M= federation format/o= Format/O= help hide
	iterate/i= jobs|job/j? json licenses/L= local long/l me name/n= noconvert noheader/h nodelist|node|nodes/w= only-job-state
	partition|partitions/p= priority/P qos/q= reservation/R= sibling sort/S= start states|state/t= steps/s? usage user|users/u=
	verbose/v version/V yaml`

func (c *command) squeue(ctx context.Context, args []string) error {
	f, _, operands, err := c.parse(getopt.NewSpec(squeueOptions), args, true)
	if err != nil {
		return err
	}
	if err := c.refuse(f, "json", "yaml", "steps", "licenses"); err != nil {
		return err
	}
	if len(operands) > 0 && !f.has("jobs") {
		return c.errorf("Unrecognized option: %s", operands[0])
	}
	ids, bad := parseIDs(append(f.list("jobs"), splitList(strings.Join(operands, ","))...))
	if bad != "" {
		return c.errorf("Invalid job id: %s", bad)
	}
	if !f.has("states") {
		f["states"] = []string{cmp.Or(os.Getenv("SQUEUE_STATES"), map[bool]string{true: "PD"}[f.has("start")], "PD,R,CG")}
	}
	states, bad := parseStates(f.list("states"))
	if bad != "" {
		return c.errorf("Invalid job state specified: %s", bad)
	}
	usual := "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
	if f.has("start") {
		usual = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
	} else if f.has("long") {
		usual = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
	}
	l, bad := chooseLayout(c, f, usual, queueFields())
	if bad != "" {
		return c.errorf("Invalid job format specification: %s", bad)
	}
	return c.repeat(f, func() error {
		records, err := c.queued(ctx, f, ids, states)
		if err != nil {
			return err
		}
		if (f.has("long") || f.has("iterate")) && !f.has("noheader") {
			c.println(time.Now().Format(time.ANSIC))
		}
		l.print(c, records, !f.has("noheader"))
		return nil
	})
}

var errUnknownJob = failure{"slurm_load_jobs error: Invalid job id specified", 1}

// queued returns the lines of squeue, in order.
func (c *command) queued(ctx context.Context, f flags, ids selection, states []state) ([]*record, error) {
	query := clientapi.RecordQuery{Refs: ids.refs, Names: f.list("name")}
	if slices.ContainsFunc(states, func(s state) bool { return s != pending && s != running && s != completing }) {
		query.Ended = minJobAge
	}
	records, err := c.records(ctx, query)
	if err == nil && len(records) == 0 && len(ids.refs) == 1 {
		known, _ := c.records(ctx, clientapi.RecordQuery{Refs: ids.refs, Ended: minJobAge})
		if len(known) == 0 {
			return nil, errUnknownJob
		}
	}
	if err == nil {
		records, err = c.filter(f, ids.narrow(records))
	}
	records = slices.DeleteFunc(records, func(r *record) bool { return !slices.Contains(states, r.state()) })
	if f.has("array") || f.has("array-unique") {
		records = oneByOne(records)
	}
	if bad := sortBy(records, cmp.Or(f.last("sort"), os.Getenv("SQUEUE_SORT"), "P,t,-Q"), queueFields()); bad != "" {
		return nil, c.errorf("Invalid sort specification: %s", bad)
	}
	return records, err
}
