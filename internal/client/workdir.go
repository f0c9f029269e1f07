package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/dataset"
	"hecate/internal/files/snapshot"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
	"hecate/route"
)

// defaultMaxTree keeps a data set inside a checkout from being sent by accident.
const defaultMaxTree = units.GB

// planFiles chooses the job's working directory, and lists the files to send.
func (p *Prepared) planFiles(ctx context.Context) error {
	start := p.RealDir
	if p.script != nil && p.script.Chdir != "" {
		start, _ = filepath.Abs(p.script.Chdir)
		p.addSource(start)
	}
	gitRoot, inGit := p.findTree(start)
	p.Files.Root = start
	p.Files.Mode = p.workdirMode(inGit)
	if p.needsLocalDir() && !isDir(start) {
		return fmt.Errorf("the directory %q does not exist", start)
	}

	switch {
	case p.options.Dir != "" && len(p.options.In) > 0:
		return errors.New("--in cannot be used with --dir, since hecate puts no files into that directory")
	case p.options.Dir != "":
		p.Files.Site = route.Site{Path: p.options.Dir}
	case p.Files.Mode == route.Shared:
		p.Files.Site = route.Site{Path: start, Shared: true}
		if p.Files.Remote() {
			if err := p.proveShared(ctx); err != nil {
				return err
			}
		}
		if err := p.planApart(); err != nil {
			return err
		}
		return p.planForCluster(ctx, cmp.Or(gitRoot, start))
	case p.Files.Mode == route.Copy && inGit:
		p.setRoot(gitRoot, start)
	}
	if err := p.checkOutPatterns(); err != nil {
		return err
	}
	if err := p.listFiles(ctx, p.Files.Mode == route.Copy); err != nil {
		return err
	}
	if err := p.planApart(); err != nil {
		return err
	}
	p.runScriptFromTree()
	p.hintAtKeep()
	p.hintAtUnsentFiles()
	return p.checkTreeSize()
}

// planApart plans the files that are handled apart from the tree.
func (p *Prepared) planApart() error {
	if err := cmp.Or(p.planData(), p.planSoftware()); err != nil {
		return err
	}
	return p.planCheckpoint()
}

// workdirMode returns the kind of working directory that the job gets. It is empty with --dir.
func (p *Prepared) workdirMode(inGit bool) route.Workdir {
	switch {
	case p.options.Dir != "":
		return ""
	case p.options.Workdir != "":
		return p.options.Workdir
	case p.isBatchScript():
		return route.Shared
	case inGit, p.options.Python != "" && !containsHome(p.Files.Root): // a lock file marks a project, as .git does
		return route.Copy
	default:
		return route.Scratch
	}
}

// needsLocalDir reports whether the job uses the directory that it was submitted from.
func (p *Prepared) needsLocalDir() bool {
	o := p.options
	return o.Dir == "" && (p.Files.Mode != route.Scratch || len(o.In) > 0 || len(o.Out) > 0)
}

// setRoot makes root the top of the job's tree. start, where the job starts, is at or below it.
func (p *Prepared) setRoot(root, start string) {
	p.Files.Root = root
	p.Files.Start = strings.TrimPrefix(strings.TrimPrefix(start, root), "/")
}

// planForCluster also lists a batch script's tree for copying, if a cluster that could run the script does not share
// its directory. If the tree cannot be sent, the job keeps only the shared directory, and the user gets a notice.
func (p *Prepared) planForCluster(ctx context.Context, root string) error {
	if !p.hasClusters || p.options.Workdir != "" {
		return nil
	}
	unshared, err := Ask(ctx, p.client, clientapi.Unshared, p.outgoing())
	if err != nil || !unshared {
		return err
	}
	sharedOnly := p.Files
	start := p.Files.Root
	if containsHome(root) { // for example a repository of dotfiles
		root = start
	}
	p.setRoot(root, start)
	p.Files.Travels = true
	wholeTree := !containsHome(root)
	if err := p.listForCluster(ctx, wholeTree); err != nil {
		p.Files = sharedOnly
		p.tree = snapshot.Tree{}
		p.noticef("the cluster does not see this directory, and it cannot be copied there: %v", err)
	} else if !wholeTree {
		p.noticef("the cluster does not see %s, and a home is not sent unasked; "+
			"there the script has only what --in names", root)
	}
	return nil
}

func (p *Prepared) listForCluster(ctx context.Context, wholeTree bool) error {
	if err := p.listFiles(ctx, wholeTree); err != nil {
		return err
	}
	if err := p.checkOutPatterns(); err != nil {
		return err
	}
	if slices.ContainsFunc(p.Files.Data, func(set dataset.Set) bool { return !set.Verbatim }) {
		return errors.New("the job has --data; add --workdir copy")
	}
	for _, image := range p.Files.Data {
		if path, inside := p.treePath(image.Source); inside {
			p.tree.Drop(path)
		}
	}
	return p.checkTreeSize()
}

func (p *Prepared) checkTreeSize() error {
	return p.tree.CheckSize(cmp.Or(p.options.MaxTree, defaultMaxTree))
}

// checkOutPatterns refuses an --out pattern that leads outside the job's tree.
func (p *Prepared) checkOutPatterns() error {
	for _, pattern := range p.options.Out {
		if _, inside := p.treePath(pattern); !inside || filepath.IsAbs(pattern) {
			return fmt.Errorf("--out: %s is outside the job's directory; give a pattern relative to where the job starts",
				pattern)
		}
	}
	return nil
}
