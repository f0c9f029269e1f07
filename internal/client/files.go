package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"hecate/internal/files/blob"
	"hecate/internal/files/results"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/tablefile"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
)

// defaultMaxTree keeps a data set that lies in a checkout from being sent by accident.
const defaultMaxTree = units.GB

// planFiles settles the working directory, and lists the files that travel.
func (p *Prepared) planFiles(ctx context.Context) error {
	files, o := &p.Files, p.options
	start := p.RealDir
	if p.script != nil && p.script.Chdir != "" {
		start, _ = filepath.Abs(p.script.Chdir)
		p.source(start)
	}
	gitRoot, inGit := snapshot.GitRoot(start)
	switch files.Root, files.Mode = start, o.Workdir; {
	case o.Dir != "":
		files.Mode, files.Site = "", route.Site{Path: o.Dir}
	case files.Mode != "":
	case p.Script != nil && p.Script.Slurm != nil:
		files.Mode = route.Shared
	case inGit:
		files.Mode = route.Copy
	default:
		files.Mode = route.Scratch
	}
	if info, err := os.Stat(start); (err != nil || !info.IsDir()) && (files.Mode != route.Scratch || len(o.In)+len(o.Out) > 0) && o.Dir == "" {
		return fmt.Errorf("the directory %q does not exist", start)
	}
	if files.Mode == route.Shared {
		files.Site = route.Site{Path: start, Shared: true}
		return p.planForCluster(ctx, cmp.Or(gitRoot, start))
	} else if o.Dir != "" && len(o.In) > 0 {
		return errors.New("--in cannot be used with --dir, whose directory hecate leaves as it is")
	}
	if files.Mode == route.Copy && inGit {
		files.Root, files.Start = gitRoot, strings.TrimPrefix(strings.TrimPrefix(start, gitRoot), "/")
	}
	if err := p.checkOut(); err != nil {
		return err
	}
	if err := p.listFiles(ctx, files.Mode == route.Copy); err != nil {
		return err
	}
	p.runInPlace()
	p.hintAtKeep()
	p.hint()
	return p.tree.CheckSize(cmp.Or(o.MaxTree, defaultMaxTree))
}

// planForCluster also lists a script's directory as a copy would, if a cluster that could run it does not see it.
func (p *Prepared) planForCluster(ctx context.Context, root string) error {
	if !p.clusters || p.options.Workdir != "" {
		return nil
	}
	unshared, err := Ask(ctx, p.client, clientapi.Unshared, p.Submission)
	if err != nil || !unshared {
		return err
	}
	shared := p.Files
	if _, holdsHome := below(root, userHome()); holdsHome { // as a repository of dotfiles does
		root = shared.Root
	}
	p.Files.Root, p.Files.Start, p.Files.Travels = root, strings.TrimPrefix(strings.TrimPrefix(shared.Root, root), "/"), true
	_, holdsHome := below(root, userHome())
	if err := cmp.Or(p.listFiles(ctx, !holdsHome), p.checkOut(), p.tree.CheckSize(cmp.Or(p.options.MaxTree, defaultMaxTree))); err != nil {
		p.Files, p.tree = shared, snapshot.Tree{}
		p.Notices = append(p.Notices, "the cluster does not see this directory, and cannot be sent it: "+err.Error())
	} else if holdsHome {
		p.Notices = append(p.Notices, "the cluster does not see "+root+", and a home is not sent unasked; there the script has only what --in names")
	}
	return nil
}

func userHome() string {
	dir, _ := os.UserHomeDir()
	return dir
}

// below returns a directory's path from root, and whether it is at or under that.
func below(root, dir string) (string, bool) {
	dir, _ = filepath.EvalSymlinks(dir)
	path, err := filepath.Rel(root, dir)
	return path, err == nil && filepath.IsLocal(path)
}

// privateDirs lists the directories that travel only if --in names something inside them.
func (p *Prepared) privateDirs() []string {
	return []string{filepath.Join(userHome(), ".ssh"), p.client.Home.Root}
}

// dropPrivate takes the private directories out of what was added from source, as path.
func (p *Prepared) dropPrivate(path, source string) {
	source, _ = filepath.EvalSymlinks(source)
	for _, private := range p.privateDirs() {
		if inner, inside := below(source, private); inside && inner != "." {
			p.tree.Drop(filepath.Join(path, inner))
		}
	}
}

// listFiles lists what --in names and, if whole is set, the rest of the tree.
func (p *Prepared) listFiles(ctx context.Context, whole bool) error {
	if p.tree.Root = p.Files.Root; whole {
		if err := p.tree.AddAll(ctx); err != nil {
			return err
		}
		p.addHollow()
		p.dropPrivate(".", p.Files.Root)
		p.followLinks()
	}
	for _, input := range p.options.In {
		path, inside := p.rooted(input)
		source := filepath.Join(p.Files.Root, path)
		if !inside { // it arrives where the job starts, under its own name
			path = filepath.Join(p.Files.Start, filepath.Base(source))
			if p.tree.Holds(path) {
				p.Notices = append(p.Notices, "--in "+text.Quote(input)+" arrives as "+text.Quote(filepath.Base(source))+", over another of that name")
			}
		}
		if err := p.tree.Add(path, source); err != nil {
			return fmt.Errorf("--in: %s: %w", input, err)
		} else if filepath.Base(source) == ".git" {
			p.Notices = append(p.Notices, "--in never sends a .git; --git sends one that is made for the job")
		}
		p.dropPrivate(path, source)
		p.source(source)
	}
	return p.listRepository(ctx)
}

// addHollow sends the directories that hold only ignored files, empty. It leaves out those that hecate
// made for results: the job that wrote those made them itself, and its mkdir would fail the second time.
func (p *Prepared) addHollow() {
	if len(p.tree.Hollow) == 0 {
		return
	}
	made := map[string]bool{}
	for _, record := range results.LedgerOf(p.client.Home, p.Files.Root).Records() {
		made[record.Path] = record.Mode.IsDir()
	}
	for _, dir := range p.tree.Hollow {
		if !made[dir] {
			p.tree.AddDirectory(dir)
		}
	}
}

// followLinks prepares for results that go through a symlink to a directory. If that directory is in
// the tree, the results are looked for there. If not, the job gets an empty directory in the symlink's place.
func (p *Prepared) followLinks() {
	for _, pattern := range p.Files.Rooted(p.options.Out) {
		base, _ := doublestar.SplitPattern(pattern + "/")
		for path := base; filepath.IsLocal(path) && path != "."; path = filepath.Dir(path) {
			link := p.tree.Files[path]
			if info, err := os.Stat(link.Source); link.Mode&fs.ModeSymlink == 0 || err != nil || !info.IsDir() {
				continue
			}
			text, _ := os.Readlink(link.Source)
			if target, inside := below(p.Files.Root, link.Source); !inside || filepath.IsAbs(text) || !p.tree.Holds(target) {
				p.tree.AddEmpty(path)
			} else if p.Files.Links == nil {
				p.Files.Links = map[string]string{path: target}
			} else {
				p.Files.Links[path] = target
			}
		}
	}
}

// listRepository notes the snapshot's commit and, for --git, adds a repository.
func (p *Prepared) listRepository(ctx context.Context) (err error) {
	asked := slices.ContainsFunc(p.Flags, func(flag route.Setting) bool { return flag.Key == "git" })
	switch {
	case p.tree.Git.Commit != "":
		if p.Files.Git = p.tree.Git; p.options.Git {
			p.committed, err = snapshot.OutboxOf(p.client.Home).AddRepository(ctx, &p.tree)
		}
	case p.options.Git && asked: // a job type may ask for it wherever it is used
		err = errors.New("--git needs a copy of a git work tree that has a commit")
	}
	return err
}

// rooted returns a path from the tree's root, given one from where the job starts, and whether it is in the tree.
func (p *Prepared) rooted(path string) (string, bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Files.Root, p.Files.Start, path)
	}
	path, _ = filepath.Rel(p.Files.Root, path)
	return path, filepath.IsLocal(path)
}

func (p *Prepared) checkOut() error {
	for _, pattern := range p.options.Out {
		if _, inside := p.rooted(pattern); !inside || filepath.IsAbs(pattern) {
			return fmt.Errorf("--out: %s is outside the job's directory; give a pattern from where it starts", pattern)
		}
	}
	return nil
}

// runInPlace lets a plain script that travels with the tree run from there, where it can find its neighbours.
func (p *Prepared) runInPlace() {
	if p.Script == nil || p.Script.Slurm != nil || filepath.IsAbs(p.Argv[0]) {
		return
	}
	if path, _ := p.rooted(p.Argv[0]); p.tree.Holds(path) && p.tree.Files[path].Size == int64(len(p.script.Text)) {
		p.Argv, p.Script = slices.Concat(p.script.Interpreter, p.Argv), nil
	}
}

// vet marks the job sensitive if any file that travels with it is. Each is tried under its real path,
// and under the path by which the submitter came to it.
func (p *Prepared) vet(patterns []string) {
	if p.Files.Vetted = jobspec.PathsDigest(patterns); len(patterns) == 0 {
		return
	}
	table := route.Table{SensitivePaths: slices.Concat(patterns, tablefile.Aliases(patterns))} // a symlink may be new
	roots := []string{p.Files.Root}
	if typed := strings.TrimSuffix(p.Dir, "/"+p.Files.Start); typed != p.Files.Root && blob.Inode(typed) == p.Files.RootInode {
		roots = append(roots, typed)
	}
	p.Files.Sensitive = slices.ContainsFunc(append([]string{p.Dir, p.RealDir}, p.Files.Sources...), table.Protects)
	example := ""
	for _, path := range slices.AppendSeq(p.committed, maps.Keys(p.tree.Files)) {
		spellings := []string{p.tree.Files[path].Source}
		for _, root := range roots {
			spellings = append(spellings, filepath.Join(root, path))
		}
		if slices.ContainsFunc(slices.Compact(spellings), table.Protects) {
			if example = path; !p.tree.Files[path].Mode.IsDir() {
				break
			}
		}
	}
	if example != "" {
		p.Files.Sensitive = true
		p.Notices = append(p.Notices, "the job is sensitive, as "+p.Files.FromStart(example)+" travels with it")
	}
}
