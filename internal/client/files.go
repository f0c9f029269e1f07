package client

import (
	"context"
	"slices"

	"hecate/internal/client/fileplan"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
)

// planFiles chooses the job's working directory, and lists the files to send.
func (p *Prepared) planFiles(ctx context.Context, resolution clientapi.Resolution) error {
	j := fileplan.Job{
		Options: p.options, Flags: p.Flags, Argv: p.Argv, Dir: p.Dir, RealDir: p.RealDir, Grid: p.Grid,
		Child: p.client.Queue.Parent != nil, IsArray: p.IsArray(), IsBatchScript: p.isBatchScript(),
		Inherited: resolution.Inherited, DataNames: resolution.DataNames,
	}
	if p.script != nil {
		j.Chdir = p.script.Chdir
	}
	p.plan = &fileplan.Plan{Job: j, Files: &p.Files, Home: p.client.Home, Outbox: p.outbox(), Notify: p.notify}
	if err := p.plan.Make(ctx); err != nil {
		return err
	}
	if p.Files.Site.Shared {
		return p.findSharers(ctx, resolution.Clusters)
	}
	p.runScriptFromTree()
	p.plan.Hint(p.Argv, p.Script != nil)
	return nil
}

// findSharers asks the queue who sees the job's shared directory. Unless the user chose that directory, a cluster that
// could run the job but does not see it gets a copy.
func (p *Prepared) findSharers(ctx context.Context, hasClusters bool) error {
	if p.Files.Remote() {
		if err := p.proveShared(ctx); err != nil {
			return err
		}
	}
	if !hasClusters || p.options.Workdir != "" {
		return nil
	}
	unshared, err := Ask(ctx, p.client, clientapi.Unshared, p.outgoing())
	if unshared {
		p.plan.CopyForCluster(ctx)
	}
	return err
}

// markSensitive checks the job's files against the queue's sensitive paths and, with a server, this machine's too.
func (p *Prepared) markSensitive(patterns []string) (err error) {
	var own []string
	if p.client.Queue.Server != nil {
		own, err = p.client.OwnSensitivePaths()
	}
	p.Files.CheckedPathsDigest = jobspec.PathsDigest(patterns)
	p.plan.MarkSensitive(slices.Concat(patterns, own))
	return err
}
