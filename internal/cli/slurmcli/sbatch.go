package slurmcli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"hecate/internal/client"
	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm/getopt"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

func (c *command) sbatch(ctx context.Context, args []string) error {
	f, options, operands, err := c.parse(sbatch.Spec(), args, false)
	if err != nil {
		return err
	}
	if err := c.refuse(f); err != nil {
		return err
	}
	draft, source, err := c.readScript(f, operands)
	if err != nil {
		return err
	}
	if draft.Script, err = c.parseScript(source, options, "wrap", "clusters"); err != nil {
		return err
	}
	conduct := draft.Script.Conduct
	if conduct["test-only"] {
		return c.testOnly(ctx, draft)
	}
	receipt, err := c.submit(ctx, draft)
	if err != nil {
		return err
	}
	if id := receipt.Job.Ref.String(); conduct["parsable"] {
		c.println(id)
	} else if !conduct["quiet"] {
		c.println("Submitted batch job " + id)
	}
	if conduct["verbose"] {
		printError("sbatch: " + receipt.Decision.Explanation())
	}
	if !conduct["wait"] {
		return nil
	}
	if err := c.stdout.Flush(); err != nil {
		return err
	}
	return c.wait(ctx, receipt.Job.Ref)
}

// readScript returns a draft without its Script, and the script's text.
func (c *command) readScript(f flags, operands []string) (draft client.Draft, source []byte, err error) {
	if f.has("wrap") {
		if len(operands) > 0 {
			return draft, nil, c.errorf("Script arguments not permitted with --wrap option")
		}
		source = []byte("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n" + f.last("wrap") + "\n")
		return client.Draft{Argv: []string{"wrap"}, Piped: true}, source, nil
	}
	draft, from := client.Draft{Argv: []string{"sbatch"}, Piped: true}, os.Stdin
	if len(operands) > 0 {
		path := operands[0]
		if _, err := os.Stat(path); err != nil {
			found, _ := environ.Env(os.Environ()).LookPath(path, ".")
			path = cmp.Or(found, path)
		}
		if from, err = os.Open(path); err != nil {
			return draft, nil, c.errorf("Unable to open file %s", operands[0])
		}
		defer from.Close()
		info, err := from.Stat()
		draft = client.Draft{Argv: append([]string{path}, operands[1:]...), Piped: err != nil || !info.Mode().IsRegular()}
	}
	source, err = io.ReadAll(io.LimitReader(from, sbatch.MaxSize+1))
	switch {
	case err != nil:
		return draft, nil, c.errorf("Unable to read the script: %v", err)
	case len(source) > sbatch.MaxSize:
		return draft, nil, c.errorf("Batch script is too long: the limit is 4 MB")
	case len(bytes.TrimSpace(source)) == 0:
		return draft, nil, c.errorf("Batch script is empty!")
	case !sbatch.Is(source):
		return draft, nil, c.errorf("This does not look like a batch script.  The first\n" +
			"sbatch: error: line must start with #! followed by the path to an interpreter.\n" +
			"sbatch: error: For instance: #!/bin/sh")
	}
	return draft, source, nil
}

// parseScript parses a script with the options of the command line, except some, and words its faults as Slurm does.
func (c *command) parseScript(source []byte, options []getopt.Option, except ...string) (*sbatch.Script, error) {
	var directives []sbatch.Directive
	for _, o := range options {
		if !slices.Contains(except, o.Name) {
			directives = append(directives, sbatch.Directive{Name: o.Name, Value: o.Value})
		}
	}
	env := environ.Env(os.Environ())
	if c.name != "sbatch" {
		env = nil
	}
	script, err := sbatch.ParseForSbatch(source, env, directives)
	fault, isFault := errors.AsType[*sbatch.Error](err)
	if !isFault {
		return script, err
	}
	switch d := fault.Directive; {
	case fault.Syntax != nil:
		return nil, c.usageError(fault.Syntax)
	case d.Name == "array":
		return nil, c.submissionError("Invalid job array specification", err)
	case d.Name == "dependency":
		return nil, c.submissionError("Job dependency problem", err)
	case strings.HasPrefix(d.Name, "ntasks") || strings.HasPrefix(d.Name, "cpus-"):
		return nil, c.errorf("Invalid numeric value %q for --%s.", d.Value, d.Name)
	case d.Name != "":
		return nil, failure{fmt.Sprintf("%s: error: Invalid --%s specification", c.name, d.Name), 255}
	}
	return nil, failure{c.name + ": error: Invalid directive found in batch script: " + err.Error(), 255}
}

// submissionError gives hecate's cause, and then Slurm's nearest message.
func (c *command) submissionError(message string, cause error) error {
	failed := map[string]string{"sbatch": "Batch job submission failed", "srun": "Unable to allocate resources"}[c.name]
	return c.errorf("%v\n%s: error: %s: %s", cause, c.name, failed, message)
}

// refusal words the error of a submission, or its rejection. It returns nil if there is neither.
func (c *command) refusal(receipt clientapi.Receipt, err error) error {
	d := receipt.Decision
	lacks := func(v route.Verdict) bool { return v.Code == route.Lacks }
	options := receipt.Request.Options
	divisible := options.Nodes <= 1 && options.Node == "" && max(options.Slots(), options.GPUs) > 1
	switch {
	case err == nil && d.Action != route.Reject:
		return nil
	case err == nil && len(d.Verdicts) == 0 && len(options.Parents()) > 0:
		return c.submissionError("Job dependency problem", errors.New(d.Explanation()))
	case err == nil && len(d.Verdicts) == 0:
		return c.submissionError("Requested operation not supported on this system", errors.New(d.Explanation()))
	case err == nil && slices.ContainsFunc(d.Verdicts, lacks) && len(options.Needs) > 0:
		return c.submissionError("Invalid feature specification", errors.New(d.Explanation()))
	case err == nil && slices.ContainsFunc(d.Verdicts, func(v route.Verdict) bool { return v.Code == route.NoDirectory }):
		return c.submissionError("Requested node configuration is not available",
			fmt.Errorf("%s; those are flags of `hecate submit`, while %s needs a shared directory", d.Explanation(), c.name))
	case err == nil && divisible:
		return c.submissionError("Requested node configuration is not available",
			fmt.Errorf("%s; a job has one node unless -N gives it more", d.Explanation()))
	case err == nil:
		return c.submissionError("Requested node configuration is not available", errors.New(d.Explanation()))
	case wire.AsError(err).UnknownNode != "":
		return c.submissionError("Invalid node name specified", err)
	case wire.AsError(err).UnknownJob:
		return c.submissionError("Job dependency problem", err)
	case wire.TryLater.Is(err):
		return c.submissionError("Resource temporarily unavailable", err)
	case wire.Away.Is(err):
		return c.submissionError("Unable to contact slurm controller (connect failure)", err)
	}
	return c.submissionError("Unspecified error", err)
}

func (c *command) prepare(ctx context.Context, draft client.Draft) (*client.Prepared, error) {
	queue, err := c.queue()
	if err != nil {
		return nil, err
	}
	return queue.Prepare(ctx, draft)
}

func (c *command) submit(ctx context.Context, draft client.Draft) (receipt clientapi.Receipt, err error) {
	prepared, err := c.prepare(ctx, draft)
	if err == nil {
		receipt, err = prepared.Submit(ctx)
		for _, notice := range append(prepared.Notices, receipt.Warning) {
			if notice != "" {
				c.warnf("%s", strings.TrimPrefix(notice, draft.Argv[0]+": "))
			}
		}
	}
	return receipt, c.refusal(receipt, err)
}

func (c *command) testOnly(ctx context.Context, draft client.Draft) error {
	var receipt clientapi.Receipt
	prepared, err := c.prepare(ctx, draft)
	if err == nil {
		receipt, err = ask(ctx, c, clientapi.Route, prepared.Submission)
	}
	if err := c.refusal(receipt, err); err != nil {
		return err
	}
	if d := receipt.Decision; d.Action == route.Run {
		return failure{message: fmt.Sprintf("%s: Job 0 to start at %s using %d processors on nodes %s in partition %s",
			c.name, stamp(time.Now(), ""), receipt.Request.Options.Slots(), d.Node, sbatch.Partition)}
	}
	return failure{message: c.name + ": the job would wait: " + receipt.Decision.Explanation()}
}

// wait fails with the job's exit status, or an array's highest. That is 1 for a job that did not exit by itself.
func (c *command) wait(ctx context.Context, ref job.Ref) error {
	if last, err := c.client.Wait(ctx, ref); err != nil || last.State == job.Done {
		return err
	}
	records, err := c.records(ctx, clientapi.RecordQuery{Refs: []job.Ref{ref}, Ended: ever})
	worst := 1
	for _, r := range records {
		code, _ := r.exit()
		worst = max(worst, code)
	}
	return cmp.Or(err, error(failure{status: worst}))
}
