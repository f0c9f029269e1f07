package client

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
	"hecate/internal/files/workspace"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/route"
)

// maxHintWords limits how many words of a command are looked up on disk.
const maxHintWords = 200

// hintAtUnsentFiles warns about local files that the job may expect, but that are not sent. Its advice must always be
// safe to follow, so it never suggests sending a private directory.
func (p *Prepared) hintAtUnsentFiles() {
	if p.options.Dir != "" {
		return
	}
	if p.startDirIsIgnored() {
		p.noticef("git ignores all that is in this directory, so the job starts in an empty one; --in . sends it")
		return
	}
	for _, word := range p.inputWords() {
		if advice := p.adviceFor(word); advice != "" {
			p.noticef("%s is here, but does not travel with the job; %s", word, advice)
			break
		}
	}
	if p.Files.Mode == route.Copy && !p.tree.Holds(".env") && blob.Lstat(filepath.Join(p.Files.Root, ".env")).Found() {
		p.oneTimeHint = "this tree's .env is ignored by git, so it does not travel; " +
			"--in sends it, and --env passes single variables"
	}
}

// hintAtKeep warns about each --keep that does not name a directory inside the tree.
func (p *Prepared) hintAtKeep() {
	for _, dir := range p.options.Keep {
		if _, inside := p.treePath(dir); !inside || filepath.IsAbs(dir) || filepath.Clean(dir) == "." {
			p.noticef("--keep %s keeps nothing; name a directory in the job's tree, relative to where the job starts",
				text.Quote(dir))
		}
	}
}

// startDirIsIgnored reports whether the job starts in a subdirectory that has files here, none of which is sent.
func (p *Prepared) startDirIsIgnored() bool {
	start := p.Files.Start
	if start == "" {
		return false
	}
	for path, file := range p.tree.Files {
		if strings.HasPrefix(path, start+"/") && !file.Mode.IsDir() {
			return false
		}
	}
	entries, _ := os.ReadDir(filepath.Join(p.Files.Root, start))
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !p.tree.Holds(filepath.Join(start, entry.Name()))
	})
}

// inputWords returns the words of the command that may be relative paths of input files.
func (p *Prepared) inputWords() (inputs []string) {
	words := p.Argv
	if p.Script != nil {
		words = words[1:]
	} else if len(words) == 1 { // a shell command line
		words = strings.FieldsFunc(words[0], func(r rune) bool { return strings.ContainsRune(" \t\n;|&<()'\"", r) })
	}
	for i, word := range words[:min(len(words), maxHintWords)] {
		word = word[strings.IndexByte(word, '=')+1:] // as in --data=FILE
		redirected := i > 0 && strings.HasSuffix(words[i-1], ">")
		program := i == 0 && p.Script == nil && !strings.Contains(word, "/")
		if !redirected && !program && !p.isOutput(word) && !filepath.IsAbs(word) {
			inputs = append(inputs, word)
		}
	}
	return inputs
}

// isOutput reports whether an --out pattern names path, or something below it.
func (p *Prepared) isOutput(path string) bool {
	return slices.ContainsFunc(p.options.Out, func(pattern string) bool {
		return strings.HasPrefix(filepath.Clean(pattern)+"/", filepath.Clean(path)+"/")
	})
}

// adviceFor says how to give the job the local file that word names. It returns "" if no hint is due.
func (p *Prepared) adviceFor(word string) string {
	path, inside := p.treePath(word)
	source := filepath.Join(p.Files.Root, path)
	apart := overlap(path, filepath.Join(p.Files.Start, p.Files.Checkpoint)) && p.Files.Checkpoint != "" ||
		slices.ContainsFunc(p.Files.Data, func(set dataset.Set) bool { return overlap(path, set.At) })
	provided := apart || p.tree.Holds(path) || workspace.Matches(p.inherited, source)
	aboveTree := !inside && strings.HasPrefix(p.Files.Root, strings.TrimSuffix(source, "/")+"/")
	switch {
	case provided || !blob.Lstat(word).Found() || p.overlapsPrivate(source):
		return ""
	case slices.Contains(strings.Split(path, "/"), ".git"):
		return "--git sends a repository"
	case aboveTree:
		return ""
	case !inside:
		return "--in " + text.Quote(word) + " sends it, under the name " + text.Quote(filepath.Base(source))
	case p.Files.Mode == route.Copy && workspace.Keeps(p.Files.Kept(p.options.Keep), path):
		return "the job gets the node's own, which an earlier job or --setup must make"
	case isDir(source):
		return "--in " + text.Quote(word) + " sends it, and so does --data if it is large and only read"
	}
	return "--in " + text.Quote(word) + " sends it"
}

// giveOneTimeHint adds oneTimeHint to the notices, unless an earlier submission from this tree has shown it.
func (p *Prepared) giveOneTimeHint() {
	if p.oneTimeHint == "" {
		return
	}
	marker := p.client.Home.Path("hinted", statedir.Digest(p.Files.Root))
	if err := os.MkdirAll(filepath.Dir(marker), 0o700); err != nil {
		return
	}
	if err := os.Mkdir(marker, 0o700); err == nil { // it succeeds only once
		p.Notices = append(p.Notices, p.oneTimeHint)
	}
}
