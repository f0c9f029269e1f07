package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/api"
	"hecate/internal/home"
	"hecate/internal/job"
	"hecate/internal/snapshot"
	"hecate/internal/units"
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
	if err := cmp.Or(p.listFiles(ctx, files.Mode == route.Copy), p.checkOut()); err != nil {
		return err
	}
	p.runInPlace()
	p.hint()
	return p.tree.CheckSize(cmp.Or(o.MaxTree, defaultMaxTree))
}

// planForCluster also lists a script's directory as a copy would, if a cluster that could run it does not see it.
func (p *Prepared) planForCluster(ctx context.Context, root string) error {
	if !p.clusters || p.options.Workdir != "" {
		return nil
	}
	unshared, err := Ask(ctx, p.client, api.Unshared, p.Submission)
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

// listFiles lists what --in names and, if whole is set, the rest of the tree but for ssh's keys and hecate's own state.
func (p *Prepared) listFiles(ctx context.Context, whole bool) error {
	if p.tree.Root = p.Files.Root; whole {
		if err := p.tree.AddAll(ctx); err != nil {
			return err
		}
		for _, private := range []string{filepath.Join(userHome(), ".ssh"), p.client.Home.Root} {
			if path, inside := below(p.Files.Root, private); inside {
				p.tree.Drop(path)
			}
		}
	}
	for _, input := range p.options.In {
		path, inside := p.rooted(input)
		source := filepath.Join(p.Files.Root, path)
		if !inside { // it arrives where the job starts, under its own name
			path = filepath.Join(p.Files.Start, filepath.Base(source))
		}
		if err := p.tree.Add(path, source); err != nil {
			return fmt.Errorf("--in: %s: %w", input, err)
		}
		p.source(source)
	}
	return nil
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

// hint warns of local files that the job may expect, and that stay here.
func (p *Prepared) hint() {
	words := p.Argv
	if p.Script != nil {
		words = words[1:]
	} else if len(words) == 1 {
		words = strings.FieldsFunc(words[0], func(r rune) bool { return strings.ContainsRune(" \t\n;|&<()'\"", r) })
	}
	for i, word := range words[:min(len(words), 200)] {
		word = word[strings.IndexByte(word, '=')+1:]
		path, _ := p.rooted(word)
		written := i > 0 && strings.HasSuffix(words[i-1], ">") || slices.Contains(p.options.Out, word)
		program := i == 0 && p.Script == nil && !strings.Contains(word, "/")
		if _, err := os.Lstat(word); err == nil && !written && !program && !filepath.IsAbs(word) && p.options.Dir == "" && !p.tree.Holds(path) {
			p.Notices = append(p.Notices, fmt.Sprintf("%s is here, but does not travel with the job; --in %[1]s sends it", word))
			break
		}
	}
	if _, err := os.Lstat(filepath.Join(p.Files.Root, ".env")); err == nil && p.Files.Mode == route.Copy && !p.tree.Holds(".env") {
		p.once = "this tree's .env is ignored by git, so it does not travel; --in sends it, and --env passes single variables"
	}
}

// sayOnce returns a notice that this tree has not been given before, if there is one.
func (p *Prepared) sayOnce() []string {
	if p.once == "" {
		return nil
	}
	said := p.client.Home.Path("hinted", home.Digest(p.Files.Root))
	if os.MkdirAll(filepath.Dir(said), 0o700) != nil || os.Mkdir(said, 0o700) != nil {
		return nil
	}
	return []string{p.once}
}

// vet marks the job sensitive if any file that travels with it is.
func (p *Prepared) vet(patterns []string) {
	table := route.Table{SensitivePaths: patterns}
	p.Files.Vetted = job.PathsDigest(patterns)
	for path, file := range p.tree.Files {
		if len(patterns) > 0 && (table.Protects(file.Source) || table.Protects(filepath.Join(p.Files.Root, path))) {
			p.Files.Sources = append(p.Files.Sources, file.Source, filepath.Join(p.Files.Root, path))
			return
		}
	}
}
