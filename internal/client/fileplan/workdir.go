package fileplan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
	"hecate/internal/files/snapshot"
	"hecate/internal/render/units"
	"hecate/route"
)

// defaultMaxTree keeps a data set inside a checkout from being sent by accident.
const defaultMaxTree = units.GB

// Make chooses the job's working directory, and lists the files to send.
func (p *Plan) Make(ctx context.Context) error {
	start := p.RealDir
	if p.Chdir != "" {
		start, _ = filepath.Abs(p.Chdir)
		AddSource(p.Files, start)
	}
	gitRoot, inGit := p.findTree(start)
	p.setRoot(start, start)
	p.Files.Mode = p.workdirMode(inGit)
	if p.needsLocalDir() && !isDir(start) {
		return fmt.Errorf("the directory %q does not exist", start)
	}

	switch {
	case p.Options.Dir != "" && len(p.Options.In) > 0:
		return errors.New("--in cannot be used with --dir, since hecate puts no files into that directory")
	case p.Options.Dir != "":
		p.Files.Site = route.Site{Path: p.Options.Dir}
	case p.Files.Mode == route.Shared:
		p.Files.Site = route.Site{Path: start, Shared: true}
		return p.planApart()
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
	return p.checkTreeSize()
}

// planApart plans the files that are handled apart from the tree.
func (p *Plan) planApart() error {
	if err := cmp.Or(p.planData(), p.planSoftware()); err != nil {
		return err
	}
	return p.planCheckpoint()
}

// workdirMode returns the kind of working directory that the job gets. It is empty with --dir.
func (p *Plan) workdirMode(inGit bool) route.Workdir {
	switch {
	case p.Options.Dir != "":
		return ""
	case p.Options.Workdir != "":
		return p.Options.Workdir
	case p.IsBatchScript:
		return route.Shared
	case inGit, p.Options.Python != "" && !containsHome(p.Files.Root): // a lock file marks a project, as .git does
		return route.Copy
	default:
		return route.Scratch
	}
}

// needsLocalDir reports whether the job uses the directory that it was submitted from.
func (p *Plan) needsLocalDir() bool {
	o := p.Options
	return o.Dir == "" && (p.Files.Mode != route.Scratch || len(o.In) > 0 || len(o.Out) > 0)
}

// setRoot makes root the top of the job's tree. start, where the job starts, is at or below it.
func (p *Plan) setRoot(root, start string) {
	p.Files.Root, p.Files.RootInode = root, blob.Inode(root)
	p.Files.Start = strings.TrimPrefix(strings.TrimPrefix(start, root), "/")
}

// CopyForCluster also lists the tree of a job in a shared directory, for a cluster that does not share it. If the tree
// cannot be sent, the job keeps only the shared directory, and the user gets a notice.
func (p *Plan) CopyForCluster(ctx context.Context) {
	sharedOnly := *p.Files
	start := p.Files.Root
	root, found := p.findTree(start)
	if !found || containsHome(root) { // for example a repository of dotfiles
		root = start
	}
	p.setRoot(root, start)
	p.Files.Travels = true
	wholeTree := !containsHome(root)
	if err := p.listForCluster(ctx, wholeTree); err != nil {
		*p.Files = sharedOnly
		p.tree = snapshot.Tree{}
		p.noticef("the cluster does not see this directory, and it cannot be copied there: %v", err)
	} else if !wholeTree {
		p.noticef("the cluster does not see %s, and a home is not sent unasked; "+
			"there the script has only what --in names", root)
	}
}

func (p *Plan) listForCluster(ctx context.Context, wholeTree bool) error {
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

// checkTreeSize records the size of the finished tree, and refuses one that is over the limit.
func (p *Plan) checkTreeSize() error {
	p.Files.Size = p.tree.Size()
	return p.tree.CheckSize(cmp.Or(p.Options.MaxTree, defaultMaxTree))
}

// checkOutPatterns refuses an --out pattern that leads outside the job's tree.
func (p *Plan) checkOutPatterns() error {
	for _, pattern := range p.Options.Out {
		if _, inside := p.treePath(pattern); !inside || filepath.IsAbs(pattern) {
			return fmt.Errorf("--out: %s is outside the job's directory; give a pattern relative to where the job starts",
				pattern)
		}
	}
	return nil
}
