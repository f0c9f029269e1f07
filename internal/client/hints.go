package client

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/route"
)

// hint warns of local files that the job may expect, and that stay here. Whatever it advises must be safe to do.
func (p *Prepared) hint() {
	if p.options.Dir != "" {
		return
	}
	if p.startsEmpty() {
		p.Notices = append(p.Notices, "git ignores all that is in this directory, so the job starts in an empty one; --in . sends it")
		return
	}
	for _, word := range p.inputWords() {
		if advice := p.adviseOn(word); advice != "" {
			p.Notices = append(p.Notices, word+" is here, but does not travel with the job; "+advice)
			break
		}
	}
	if blob.Sight(filepath.Join(p.Files.Root, ".env")).Found() && p.Files.Mode == route.Copy && !p.tree.Holds(".env") {
		p.once = "this tree's .env is ignored by git, so it does not travel; --in sends it, and --env passes single variables"
	}
}

func (p *Prepared) hintAtKeep() {
	for _, dir := range p.options.Keep {
		if _, inside := p.rooted(dir); !inside || filepath.IsAbs(dir) || filepath.Clean(dir) == "." {
			p.Notices = append(p.Notices, "--keep "+text.Quote(dir)+" keeps nothing; name a directory in the job's tree, from where it starts")
		}
	}
}

func (p *Prepared) startsEmpty() bool {
	if p.Files.Start == "" {
		return false
	}
	for path, file := range p.tree.Files {
		if strings.HasPrefix(path, p.Files.Start+"/") && !file.Mode.IsDir() {
			return false
		}
	}
	entries, _ := os.ReadDir(filepath.Join(p.Files.Root, p.Files.Start))
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !p.tree.Holds(filepath.Join(p.Files.Start, entry.Name())) })
}

// inputWords returns the words of the command that may be relative paths of files that it reads.
func (p *Prepared) inputWords() (inputs []string) {
	words := p.Argv
	if p.Script != nil {
		words = words[1:]
	} else if len(words) == 1 {
		words = strings.FieldsFunc(words[0], func(r rune) bool { return strings.ContainsRune(" \t\n;|&<()'\"", r) })
	}
	for i, word := range words[:min(len(words), 200)] {
		word = word[strings.IndexByte(word, '=')+1:]
		written := i > 0 && strings.HasSuffix(words[i-1], ">") || slices.ContainsFunc(p.options.Out, func(pattern string) bool {
			return strings.HasPrefix(filepath.Clean(pattern)+"/", filepath.Clean(word)+"/")
		})
		program := i == 0 && p.Script == nil && !strings.Contains(word, "/")
		if !written && !program && !filepath.IsAbs(word) {
			inputs = append(inputs, word)
		}
	}
	return inputs
}

// adviseOn says how to give the job a file that stays here, or returns "" if there is nothing to say.
func (p *Prepared) adviseOn(word string) string {
	path, inside := p.rooted(word)
	source := filepath.Join(p.Files.Root, path)
	switch {
	case !blob.Sight(word).Found() || p.tree.Holds(path) || workspace.Matches(p.inherited, source) || p.touchesPrivate(source):
		return ""
	case slices.Contains(strings.Split(path, "/"), ".git"):
		return "--git sends a repository"
	case !inside && strings.HasPrefix(p.Files.Root, strings.TrimSuffix(source, "/")+"/"): // a directory above the tree
		return ""
	case !inside:
		return "--in " + text.Quote(word) + " sends it, under the name " + text.Quote(filepath.Base(source))
	case p.Files.Mode == route.Copy && workspace.Keeps(p.Files.Kept(p.options.Keep), path):
		return "the job gets the node's own, which an earlier job or --setup must make"
	}
	return "--in " + text.Quote(word) + " sends it"
}

// touchesPrivate reports whether a path is in a private directory, or holds one.
func (p *Prepared) touchesPrivate(source string) bool {
	resolved, _ := filepath.EvalSymlinks(source)
	return slices.ContainsFunc(p.privateDirs(), func(private string) bool {
		private, _ = filepath.EvalSymlinks(private)
		_, holds := below(resolved, private)
		_, within := below(private, resolved)
		return private != "" && (holds || within)
	})
}

// sayOnce returns a notice that this tree has not been given before, if there is one.
func (p *Prepared) sayOnce() []string {
	if p.once == "" {
		return nil
	}
	said := p.client.Home.Path("hinted", statedir.Digest(p.Files.Root))
	if os.MkdirAll(filepath.Dir(said), 0o700) != nil || os.Mkdir(said, 0o700) != nil {
		return nil
	}
	return []string{p.once}
}
