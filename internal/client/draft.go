package client

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/snapshot"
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
}

// Prepared is a submission whose files have been listed, but not yet read.
type Prepared struct {
	clientapi.Submission
	// Notices are warnings and hints to show to the user. Capture may add one.
	Notices []string

	client      *Client
	options     route.Options // the flags, resolved against the table
	hasClusters bool          // the table names a Slurm cluster
	script      *sbatch.Script
	tree        snapshot.Tree
	// oneTimeHint is a notice that is shown only for the first submission from this tree.
	oneTimeHint string
	// committed lists the files of the commit that --git sends.
	committed []string
	// inherited holds absolute patterns for the results that the job receives from the jobs it depends on.
	inherited []string
}

// Prepare builds a submission from a draft and from this process's directory and environment. The result is enough
// to ask where the job would run; Submit also reads the files.
func (c *Client) Prepare(ctx context.Context, d Draft) (*Prepared, error) {
	p := &Prepared{
		client:     c,
		Submission: clientapi.Submission{Type: d.Type, Flags: d.Flags, Argv: d.Argv, Env: os.Environ()},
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

	resolution, err := c.resolve(ctx, p.Submission)
	if err != nil {
		return nil, err
	}
	p.options = resolution.Options
	p.hasClusters = resolution.Clusters
	p.inherited = resolution.Inherited

	if err := p.planTasks(); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	if err := p.planFiles(ctx); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	p.Files.RootInode = blob.Inode(p.Files.Root)
	p.Files.Size = p.tree.Size()
	p.markSensitive(resolution.SensitivePaths)
	p.inheritTraits()
	p.hintAtPython()
	return p, nil
}

func (p *Prepared) noticef(format string, args ...any) {
	p.Notices = append(p.Notices, fmt.Sprintf(format, args...))
}
