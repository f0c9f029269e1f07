package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/results"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/statedir"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// Draft is a job as it was typed.
type Draft struct {
	Type  string
	Flags []route.Setting
	Argv  []string
	// MayBeScript is set unless a -- came before the command. Directives are flags for a script.
	MayBeScript bool
	Directives  []sbatch.Directive
}

// Prepared is a draft whose files have been listed, but not yet read.
type Prepared struct {
	clientapi.Submission
	// Notices are for the submitter.
	Notices []string

	client   *Client
	options  route.Options
	clusters bool // the table has some
	script   *sbatch.Script
	tree     snapshot.Tree
	once     string // a notice for the first submission from this tree
	// committed lists the files of the commit that --git sends.
	committed []string
	// inherited holds absolute patterns of the results that it gets from the jobs that it comes after.
	inherited []string
}

// Prepare works out what a job is, as submitted from this process's directory and
// environment. That is enough to ask where it would go.
func (c *Client) Prepare(ctx context.Context, d Draft) (*Prepared, error) {
	p := &Prepared{client: c, Submission: clientapi.Submission{Type: d.Type, Flags: d.Flags, Argv: d.Argv, Env: os.Environ()}}
	p.Files.Taken = time.Now()
	p.Dir, _ = os.Getwd() // a directory that has been deleted has no name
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
	p.options, p.clusters, p.inherited = resolution.Options, resolution.Clusters, resolution.Inherited
	if err := cmp.Or(p.planTasks(), p.planFiles(ctx)); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	p.Files.RootInode, p.Files.Size = blob.Inode(p.Files.Root), p.tree.Size()
	p.vet(resolution.SensitivePaths)
	p.handDown()
	p.hintAtEnvironment()
	return p, nil
}

func (p *Prepared) readScript(d Draft) error {
	data, ok := scriptAt(d)
	scriptOnly := slices.IndexFunc(d.Directives, func(d sbatch.Directive) bool { return d.Name != "export" })
	switch {
	case !ok && scriptOnly >= 0:
		return fmt.Errorf("--%s is for a batch script", d.Directives[scriptOnly].Name)
	case !ok:
		return nil
	case len(data) > sbatch.MaxSize:
		return fmt.Errorf("%s is over the limit of 4 MB for a script", d.Argv[0])
	}
	script, err := sbatch.Parse(data, p.Env, d.Directives)
	if err != nil {
		return fmt.Errorf("%s: %w", d.Argv[0], err)
	}
	for _, notice := range script.Notices {
		p.Notices = append(p.Notices, d.Argv[0]+": "+notice)
	}
	// A flag beats a directive, even one of a kind that would otherwise add up.
	directives := slices.DeleteFunc(slices.Clone(script.Settings), func(s route.Setting) bool {
		return s.Key != "env" && slices.ContainsFunc(d.Flags, func(flag route.Setting) bool { return flag.Key == s.Key })
	})
	me, _ := user.Current()
	p.script, p.Flags, p.Impossible = script, slices.Concat(directives, d.Flags), script.Impossible
	p.Script = &jobspec.Script{Interpreter: script.Interpreter, User: cmp.Or(me, &user.User{}).Username, Host: statedir.Hostname()}
	if extension := filepath.Ext(d.Argv[0]); script.Batch || extension == ".sbatch" || extension == ".slurm" {
		script.Slurm.Inherit = script.Slurm.Inherit || !script.Batch
		p.Script.Slurm = &script.Slurm
	}
	p.source(d.Argv[0])
	return nil
}

func scriptAt(d Draft) ([]byte, bool) {
	if !d.MayBeScript || len(d.Argv) == 0 {
		return nil, false
	} else if info, err := os.Stat(d.Argv[0]); err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	file, err := os.Open(d.Argv[0])
	if err != nil {
		return nil, false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, sbatch.MaxSize+1))
	return data, err == nil && sbatch.Is(data) && !strings.HasPrefix(string(data), "\x7fELF")
}

// source notes a file that travels by name, for the sensitive rule.
func (p *Prepared) source(path string) {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	p.Files.Sources = append(p.Files.Sources, slices.Compact([]string{absolute, resolved})...)
}

func (p *Prepared) planTasks() (err error) {
	switch o := p.options; {
	case o.Each != "" && o.Array != "":
		return errors.New("--each and --array exclude each other")
	case o.Each == "" && o.Batch > 0:
		return errors.New("--batch needs --each")
	case o.Array != "":
		p.Tasks, p.Limit, err = array.Parse(o.Array)
	case o.Each != "" && o.Each != "-":
		p.source(o.Each)
		err = p.readList(io.Discard)
	}
	return err
}

func (p *Prepared) readList(to io.Writer) error {
	list := os.Stdin
	if p.options.Each != "-" {
		var err error
		if list, err = os.Open(p.options.Each); err != nil {
			return fmt.Errorf("--each: %w", err)
		}
		defer list.Close()
	}
	lines, err := array.CleanList(to, list)
	p.Batch = max(1, p.options.Batch)
	switch tasks := (lines + int64(p.Batch) - 1) / int64(p.Batch); {
	case err != nil:
		return fmt.Errorf("--each: %s: %w", list.Name(), err)
	case tasks == 0 || tasks > array.MaxTasks:
		return fmt.Errorf("--each: %s makes %d tasks; an array has from 1 to %d", list.Name(), tasks, array.MaxTasks)
	default:
		p.Tasks = array.Range(1, tasks)
		return nil
	}
}

// IsArray reports whether it has tasks, which a list on stdin gives it only once that is captured.
func (p *Prepared) IsArray() bool { return p.options.Array != "" || p.options.Each != "" }

// Capture reads the job's files into the outbox. They are safe from any sweep until release is called.
func (p *Prepared) Capture(ctx context.Context) (release func(), err error) {
	release = func() {}
	if len(p.tree.Files) > 0 || p.Script != nil || p.options.Each != "" {
		outbox := snapshot.OutboxOf(p.client.Home)
		if release, err = outbox.Write(func(batch *blob.Batch) error { return p.capture(ctx, outbox, batch) }); err != nil {
			return nil, err
		}
	}
	if len(p.options.Out) > 0 {
		results.LedgerOf(p.client.Home, p.Files.Root).Prune()
	}
	p.Notices = append(p.Notices, p.sayOnce()...)
	return release, nil
}

// Submit captures the job's files and submits it.
func (p *Prepared) Submit(ctx context.Context) (clientapi.Receipt, error) {
	release, err := p.Capture(ctx)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	defer release()
	if err := ctx.Err(); err != nil {
		return clientapi.Receipt{}, err
	}
	// The coordinator may store the job as soon as the request is sent, so the caller must learn its id.
	return Ask(context.WithoutCancel(ctx), p.client, clientapi.Submit, p.Submission)
}

func (p *Prepared) capture(ctx context.Context, outbox snapshot.Outbox, batch *blob.Batch) (err error) {
	if p.options.Each != "" {
		cleaned, cleaner := io.Pipe()
		go func() { cleaner.CloseWithError(wire.Invalid.Wrap(p.readList(cleaner))) }()
		defer cleaned.Close()
		p.Files.List, err = batch.Add(cleaned)
	}
	if err == nil && p.Script != nil {
		p.Files.Script, err = batch.Add(bytes.NewReader(p.script.Text))
	}
	if err == nil && len(p.tree.Files) > 0 {
		p.Files.Tree, err = outbox.Capture(ctx, batch, &p.tree)
	}
	return err
}
