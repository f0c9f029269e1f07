package fileplan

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

// Hint warns about files that the job may expect in vain. argv is its command as it will run, and isScript says
// whether the first word of that is a script.
func (p *Plan) Hint(argv []string, isScript bool) {
	p.hintAtKeep()
	p.hintAtUnsentFiles(argv, isScript)
}

// HintOnce warns about an ignored .env, unless an earlier submission from this tree has done so.
func (p *Plan) HintOnce() {
	root := p.Files.Root
	if p.Files.Mode != route.Copy || !blob.Lstat(filepath.Join(root, ".env")).Found() || p.tree.Holds(".env") {
		return
	}
	marker := p.Home.Path("hinted", statedir.Digest(root))
	if err := os.MkdirAll(filepath.Dir(marker), 0o700); err != nil {
		return
	}
	if err := os.Mkdir(marker, 0o700); err == nil { // it succeeds only once
		p.Notify("this tree's .env is ignored by git, so it does not travel; --in sends it, and --env passes single variables")
	}
}

// hintAtUnsentFiles warns about local files that the job may expect, but that are not sent. Its advice must always be
// safe to follow, so it never suggests sending a private directory.
func (p *Plan) hintAtUnsentFiles(argv []string, isScript bool) {
	if p.Options.Dir != "" {
		return
	}
	if p.startDirIsIgnored() {
		p.noticef("git ignores all that is in this directory, so the job starts in an empty one; --in . sends it")
		return
	}
	for _, word := range p.inputWords(argv, isScript) {
		if advice := p.adviceFor(word); advice != "" {
			p.noticef("%s is here, but does not travel with the job; %s", word, advice)
			break
		}
	}
}

// hintAtKeep warns about each --keep that does not name a directory inside the tree.
func (p *Plan) hintAtKeep() {
	for _, dir := range p.Options.Keep {
		if _, inside := p.treePath(dir); !inside || filepath.IsAbs(dir) || filepath.Clean(dir) == "." {
			p.noticef("--keep %s keeps nothing; name a directory in the job's tree, relative to where the job starts",
				text.Quote(dir))
		}
	}
}

// startDirIsIgnored reports whether the job starts in a subdirectory that has files here, none of which is sent.
func (p *Plan) startDirIsIgnored() bool {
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
func (p *Plan) inputWords(words []string, isScript bool) (inputs []string) {
	if isScript {
		words = words[1:]
	} else if len(words) == 1 { // a shell command line
		words = strings.FieldsFunc(words[0], func(r rune) bool { return strings.ContainsRune(" \t\n;|&<()'\"", r) })
	}
	for i, word := range words[:min(len(words), maxHintWords)] {
		word = word[strings.IndexByte(word, '=')+1:] // as in --data=FILE
		redirected := i > 0 && strings.HasSuffix(words[i-1], ">")
		program := i == 0 && !isScript && !strings.Contains(word, "/")
		if !redirected && !program && !p.isOutput(word) && !filepath.IsAbs(word) {
			inputs = append(inputs, word)
		}
	}
	return inputs
}

// isOutput reports whether an --out pattern names path, or something below it.
func (p *Plan) isOutput(path string) bool {
	return slices.ContainsFunc(p.Options.Out, func(pattern string) bool {
		return strings.HasPrefix(filepath.Clean(pattern)+"/", filepath.Clean(path)+"/")
	})
}

// adviceFor says how to give the job the local file that word names. It returns "" if no hint is due.
func (p *Plan) adviceFor(word string) string {
	path, inside := p.treePath(word)
	source := filepath.Join(p.Files.Root, path)
	apart := overlap(path, filepath.Join(p.Files.Start, p.Files.Checkpoint)) && p.Files.Checkpoint != "" ||
		slices.ContainsFunc(p.Files.Data, func(set dataset.Set) bool { return overlap(path, set.At) })
	provided := apart || p.tree.Holds(path) || workspace.Matches(p.Inherited, source)
	aboveTree := !inside && strings.HasPrefix(p.Files.Root, strings.TrimSuffix(source, "/")+"/")
	switch {
	case provided || !blob.Lstat(word).Found() || p.private().overlaps(source):
		return ""
	case slices.Contains(strings.Split(path, "/"), ".git"):
		return "--git sends a repository"
	case aboveTree:
		return ""
	case !inside:
		return "--in " + text.Quote(word) + " sends it, under the name " + text.Quote(filepath.Base(source))
	case p.Files.Mode == route.Copy && workspace.Keeps(p.Files.Kept(p.Options.Keep), path):
		return "the job gets the node's own, which an earlier job or --setup must make"
	case isDir(source):
		return "--in " + text.Quote(word) + " sends it, and so does --data if it is large and only read"
	}
	return "--in " + text.Quote(word) + " sends it"
}
