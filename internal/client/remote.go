package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/client/fileplan"
	"hecate/internal/files/blob"
	"hecate/internal/files/snapshot"
	"hecate/internal/files/transfer"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// This file holds the steps of a submission that only a remote queue needs.

// introduce marks the submission as a remote client's.
func (p *Prepared) introduce() error {
	me, err := p.client.identity()
	p.identity = me
	p.Files.Client = me.client()
	p.Token = statedir.NewID()
	return err
}

// withNamesOnly returns the submission without the values of its variables, which are not yet known to be needed.
func (p *Prepared) withNamesOnly() clientapi.Submission {
	sub := p.Submission
	sub.Env = make(environ.Env, len(p.Env))
	for i, entry := range p.Env {
		name, _, _ := strings.Cut(entry, "=")
		sub.Env[i] = name + "="
	}
	return sub
}

// askedFor returns the variables that a job's --env names.
func askedFor(env environ.Env, names []string) (asked environ.Env) {
	for _, name := range names {
		if value, set := env.Lookup(name); set {
			asked = append(asked, name+"="+value)
		}
	}
	return asked
}

// checkTableInputs keeps a server's table from asking for this machine's keys. Only the user's own flags can.
func (p *Prepared) checkTableInputs() error {
	own, _ := route.Options{}.With(p.Flags...) // the coordinator has checked them
	inputs := func(o route.Options) []string {
		return slices.Concat(o.In, o.Grid, o.Data, []string{o.Each, o.Container})
	}
	for _, path := range inputs(p.options) {
		if path == "" || slices.Contains(inputs(own), path) {
			continue
		}
		if absolute, _ := filepath.Abs(path); fileplan.PrivateDirs(p.client.Home).Contains(absolute) {
			return fmt.Errorf("the queue's table asks for %s, which is private; only a flag can send it", path)
		}
	}
	return nil
}

// proveShared finds the nodes that see the job's shared directory, by having them look for a new file in it. If the
// coordinator sees it too, that can ask the nodes again whenever it needs to.
func (p *Prepared) proveShared(ctx context.Context) error {
	var seen clientapi.Witnesses
	marker := filepath.Join(p.Files.Site.Path, snapshot.PartialPrefix+statedir.NewID())
	if os.WriteFile(marker, nil, 0o600) == nil { // otherwise no node can be shown to share the directory
		defer os.Remove(marker)
		var err error
		if seen, err = Ask(ctx, p.client, clientapi.Witness, marker); err != nil {
			return err
		}
	}
	if !seen.Coordinator {
		p.Files.Site.Remote, p.Files.Site.SeenBy = true, strings.Join(seen.Nodes, " ")
	}
	return nil
}

// OwnSensitivePaths returns the sensitive paths of this machine's table. They describe this machine's files, so they
// hold whatever the server's table says.
func (c *Client) OwnSensitivePaths() ([]string, error) {
	table, err := tablefile.Load(c.Table)
	if err != nil {
		return nil, fmt.Errorf("cannot read this machine's own sensitive paths: %w", err)
	}
	return table.SensitivePaths, nil
}

// seal completes a remote submission. It refuses a sensitive job that the queue may not hold, before any file is sent.
func (p *Prepared) seal(resolution clientapi.Resolution) error {
	if resolution.NoSensitive != "" && (p.options.Sensitive || p.Files.Sensitive) {
		return wire.Rejected.Errorf("the job was not sent: %s", resolution.NoSensitive)
	}
	p.Files.Client.Seal = p.identity.seal(p.Files)
	p.Submission = p.outgoing()
	return nil
}

// outgoing returns the submission with only the variables that a remote queue needs.
func (p *Prepared) outgoing() clientapi.Submission {
	sub := p.Submission
	if p.client.Queue.Remote() && !p.TakesEnvironment() {
		sub.Env = askedFor(p.Env, p.options.Env)
	}
	return sub
}

// Upload sends a remote queue the captured content that it lacks.
func (p *Prepared) Upload(ctx context.Context) error {
	if !p.Files.Remote() {
		return nil
	}
	session, err := p.client.Session(ctx)
	if err != nil {
		return err
	}
	upload := agentapi.Upload{Bundle: p.Files.Bundle, Project: p.Files.Project(), Data: p.Files.SentData()}
	sources := []blob.Source{p.outbox().Offering(upload.Bundle)}
	for _, set := range upload.Data {
		sources = append(sources, set.InPlace(p.outbox().Store))
	}
	call, err := clientapi.Upload.Open(ctx, session, agentapi.Piece{Upload: &upload})
	if err != nil {
		return err
	}
	_, err = transfer.Send(call, transfer.NewMeter(0, p.OnUpload), sources...)
	return err
}

// submitRemotely submits the job, uploads what the queue lacks, and repeats either if the connection is lost. The
// submission's token keeps that from making a second job.
func (p *Prepared) submitRemotely(ctx context.Context) (receipt clientapi.Receipt, err error) {
	inDoubt := false // whether the queue may have stored the job
	err = p.client.retryBriefly(ctx, func() (err error) {
		const maxUploads = 5 // a second one is needed only after a clean-up or a long pause
		for range maxUploads {
			if _, err := p.client.Session(ctx); err != nil {
				return err
			}
			receipt, err = Ask(context.WithoutCancel(ctx), p.client, clientapi.Submit, p.Submission)
			inDoubt = errors.Is(err, wire.ErrBroken) || inDoubt && wire.Away.Is(err)
			if !wire.Lacking.Is(err) {
				break
			}
			if err := p.Upload(ctx); err != nil && !wire.Lacking.Is(err) {
				return err
			}
		}
		return err
	})
	if err != nil && inDoubt {
		return receipt, wire.Failed.Errorf("the job may or may not have been submitted, which `hecate jobs` will show: %v", err)
	}
	return receipt, err
}
