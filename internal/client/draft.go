package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/client/fileplan"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// Draft is a job as the user typed it.
type Draft struct {
	Type  string
	Flags []route.Setting
	Argv  []string
	// MayBeScript allows Argv[0] to be read as a script. It is false if -- came before the command.
	MayBeScript bool
	// Directives are the sbatch options on the command line. All but --export need a script.
	Directives []sbatch.Directive
	// Attended is set if the client stays with the job, and so can feed it input and forward its ports.
	Attended bool
	// Shell asks for an interactive shell, in place of Argv.
	Shell bool
	// Script, unless it is nil, is the batch script that Argv's first word names. Piped says that no file has its text.
	Script *sbatch.Script
	Piped  bool
}

// Prepared is a submission whose files have been listed, but not yet read.
type Prepared struct {
	clientapi.Submission
	// Notices are warnings and hints to show to the user. Capture may add one.
	Notices []string
	// OnUpload is given the progress of sending files to a remote queue.
	OnUpload func(clientapi.Transfer)

	client   *Client
	options  route.Options // the flags, resolved against the table
	identity identity      // set for a remote queue
	script   *sbatch.Script
	plan     *fileplan.Plan
}

// Prepare builds a submission from a draft and from this process's directory and environment. The result is enough
// to ask where the job would run; Submit also reads the files.
func (c *Client) Prepare(ctx context.Context, d Draft) (*Prepared, error) {
	p := &Prepared{
		client:     c,
		OnUpload:   func(clientapi.Transfer) {},
		Submission: clientapi.Submission{Type: d.Type, Flags: d.Flags, Argv: d.Argv, Env: os.Environ()},
	}
	if p.Shell = d.Shell; d.Shell {
		p.Argv = []string{"shell"}
		p.Flags = append(slices.Clip(p.Flags), route.Setting{Key: "executor", Value: string(route.Tmux)})
	}
	p.Files.Taken = time.Now()
	p.Dir, _ = os.Getwd() // empty if the directory has been deleted
	p.RealDir, _ = filepath.EvalSymlinks(p.Dir)
	if err := p.readScript(d); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	if err := p.readExport(d); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	p.Flags = route.FixBegin(p.Flags, c.Now().Local())

	resolution, err := p.resolve(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.awaitNamesakes(ctx); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.planAttendance(d), p.planTasks()); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	if err := p.planFiles(ctx, resolution); err != nil {
		return nil, invalidInput(err)
	}
	if err := p.planTaskDirs(); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	if err := p.markSensitive(resolution.SensitivePaths); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	p.inheritTraits()
	p.hintAtPython()
	if c.Queue.Remote() {
		return p, p.seal(resolution)
	}
	return p, nil
}

// planAttendance checks the options that need the client while the job runs.
func (p *Prepared) planAttendance(d Draft) error {
	switch p.Fed = p.options.Stdin; {
	case p.Fed && !d.Attended && !hasSetting(d.Flags, "stdin"):
		return errors.New("its type has stdin = true, which needs `hecate run`; --stdin=false submits it without input")
	case p.Fed && !d.Attended:
		return errors.New("--stdin needs `hecate run`, which stays to send the input; --in sends a file")
	case p.Fed && p.options.Each == "-":
		return errors.New("--stdin and --each - cannot both read the input")
	case d.Attended:
		return CheckPorts(p.options.Ports)
	}
	return nil
}

// resolve has the coordinator apply its table to the submission's flags.
func (p *Prepared) resolve(ctx context.Context) (resolution clientapi.Resolution, err error) {
	sub, remote := p.Submission, p.client.Queue.Remote()
	if remote {
		if err := p.introduce(); err != nil {
			return resolution, err
		}
		sub = p.withNamesOnly()
	}
	resolution, err = p.client.resolve(ctx, sub)
	p.options = resolution.Options
	if err != nil || p.client.Queue.Server == nil {
		return resolution, err
	}
	return resolution, wire.Invalid.Wrap(p.checkTableInputs())
}

// invalidInput blames an error on the user's input, unless it came from an interrupt or from the connection.
func invalidInput(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, wire.ErrBroken) || wire.Away.Is(err) {
		return err
	}
	return wire.Invalid.Wrap(err)
}

func (p *Prepared) notify(notice string) { p.Notices = append(p.Notices, notice) }

func (p *Prepared) noticef(format string, args ...any) { p.notify(fmt.Sprintf(format, args...)) }
