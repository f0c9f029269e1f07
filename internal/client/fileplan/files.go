package fileplan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"

	"hecate/internal/files/results"
	"hecate/internal/render/text"
)

// listFiles lists the files that --in names and, if wholeTree is set, the rest of the tree.
func (p *Plan) listFiles(ctx context.Context, wholeTree bool) error {
	p.tree.Root = p.Files.Root
	if wholeTree {
		if err := p.tree.AddAll(ctx); err != nil {
			return err
		}
		p.dropKept()
		p.addIgnoredDirs()
		p.private().dropFrom(&p.tree, ".", p.Files.Root)
		p.resolveOutLinks()
	}
	for _, input := range p.Options.In {
		if err := p.addInput(input); err != nil {
			return err
		}
	}
	return p.addRepository(ctx)
}

// addInput adds one --in path. A path from outside the tree is placed where the job starts, under its base name.
func (p *Plan) addInput(input string) error {
	path, inside := p.treePath(input)
	source := filepath.Join(p.Files.Root, path)
	name := filepath.Base(source)
	if !inside {
		path = filepath.Join(p.Files.Start, name)
		if p.tree.Holds(path) {
			p.noticef("--in %s arrives as %s, and replaces another file of that name", text.Quote(input), text.Quote(name))
		}
	}
	if err := p.tree.Add(path, source); err != nil {
		return fmt.Errorf("--in: %s: %w", input, err)
	}
	if name == ".git" {
		p.noticef("--in never sends a .git; --git sends one that is made for the job")
	}
	p.private().dropFrom(&p.tree, path, source)
	AddSource(p.Files, source)
	return nil
}

// addIgnoredDirs adds each directory that holds only ignored files, as an empty directory. It skips those that hecate
// created to deliver results: the job creates them itself, and its mkdir would fail on the second run.
func (p *Plan) addIgnoredDirs() {
	if len(p.tree.IgnoredOnlyDirs) == 0 {
		return
	}
	delivered := map[string]bool{}
	for _, record := range results.LedgerOf(p.Home, p.Files.Root).Records() {
		delivered[record.Path] = record.Mode.IsDir()
	}
	for _, dir := range p.tree.IgnoredOnlyDirs {
		if !delivered[dir] {
			p.tree.AddDirectory(dir)
		}
	}
}

// resolveOutLinks handles each symlink to a directory that an --out pattern leads through.
func (p *Plan) resolveOutLinks() {
	for _, pattern := range p.Files.Rooted(p.Options.Out) {
		base, _ := doublestar.SplitPattern(pattern + "/")
		for path := base; filepath.IsLocal(path) && path != "."; path = filepath.Dir(path) {
			if file := p.tree.Files[path]; file.Mode&fs.ModeSymlink != 0 && isDir(file.Source) {
				p.resolveOutLink(path, file.Source)
			}
		}
	}
}

// resolveOutLink handles the symlink at path. If the link also works in the job's copy of the tree, results are
// collected from its target. Otherwise the job gets an empty directory in its place.
func (p *Plan) resolveOutLink(path, source string) {
	linkText, _ := os.Readlink(source)
	target, inside := resolveWithin(p.Files.Root, source)
	if !inside || filepath.IsAbs(linkText) || !p.tree.Holds(target) {
		p.tree.AddEmpty(path)
		return
	}
	if p.Files.Links == nil {
		p.Files.Links = map[string]string{}
	}
	p.Files.Links[path] = target
}

// addRepository records the tree's commit and, with --git, adds a repository to the tree.
func (p *Plan) addRepository(ctx context.Context) (err error) {
	if p.tree.Git.Commit == "" {
		// Only the flag is an error. A job type that sets git may also be used outside a repository.
		inherited := p.inheritCommit()
		switch {
		case !p.Options.Git || !p.hasFlag("git"):
			return nil
		case inherited:
			return errors.New("--git needs a repository, and this job has none; give it --git too")
		}
		return errors.New("--git needs a copy of a git work tree that has a commit")
	}
	p.Files.Git = p.tree.Git
	if p.Options.Git {
		p.committed, err = p.Outbox.AddRepository(ctx, &p.tree)
	}
	return err
}
