package jobspec

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
	"hecate/route"
)

// Files says what a job starts among, and what comes back.
type Files struct {
	Mode route.Workdir `cbor:"Mode,omitempty"`
	// Site is the directory to run in, unless hecate makes one.
	Site route.Site `cbor:"Site,omitzero"`
	// Travels is set if a shared Site has been captured too, for a cluster that does not see it.
	Travels bool `cbor:"Travels,omitempty"`

	// Root is the directory here that the job's tree stands for, and Start is where in that the job starts.
	Root  string `cbor:"Root,omitempty"`
	Start string `cbor:"Start,omitempty"`
	// RootInode recognises Root after it has been moved.
	RootInode uint64 `cbor:"RootInode,omitempty"`
	blob.Bundle
	// Size is the total of the tree's files, in bytes.
	Size int64 `cbor:"Size,omitempty"`
	// Git is zero unless the tree is a copy of a git work tree that has a commit.
	Git Git `cbor:"Git,omitzero"`
	// Links maps each symlink that --out leads through to the directory of the tree that it stands for.
	Links map[string]string `cbor:"Links,omitempty"`
	// Merged is set once the results of the jobs that it comes after have been laid over Tree.
	Merged Merged `cbor:"Merged,omitzero"`

	// Sources holds the real paths of what was sent by name.
	Sources []string `cbor:"Sources,omitempty"`
	// Taken is when the files were looked at.
	Taken time.Time `cbor:"Taken,omitzero"`
	// Vetted stands for the sensitive paths that the files have been checked against.
	Vetted string `cbor:"Vetted,omitempty"`
	// Sensitive is set if one of them matched when the job was submitted.
	Sensitive bool `cbor:"Sensitive,omitempty"`
}

// Git says which commit a snapshot was taken from.
type Git struct {
	Commit string `cbor:"Commit"`
	// Dirty is set if a tracked file differed from the commit, or an untracked file was not ignored.
	Dirty bool `cbor:"Dirty,omitempty"`
}

// Merged is a job's tree with its parents' results laid over it.
type Merged struct {
	// From stands for the parents' attempts that the results are of.
	From string    `cbor:"From"`
	Tree blob.Blob `cbor:"Tree,omitzero"`
	Size int64     `cbor:"Size,omitempty"`
}

// Sent returns the content that a node needs for the job.
func (f Files) Sent() blob.Bundle {
	bundle := f.Bundle
	bundle.Tree = cmp.Or(f.Merged.Tree, bundle.Tree)
	return bundle
}

// Rooted turns patterns that are relative to where the job starts into ones from its root.
func (f Files) Rooted(patterns []string) (rooted []string) {
	for _, pattern := range patterns {
		pattern = path.Join(EscapeGlob(f.Start), pattern)
		rooted = append(rooted, pattern)
		for _, link := range slices.Sorted(maps.Keys(f.Links)) {
			if rest, through := strings.CutPrefix(pattern+"/", EscapeGlob(link)+"/"); through {
				rooted = append(rooted, path.Join(EscapeGlob(f.Links[link]), rest))
			}
		}
	}
	return rooted
}

// FromStart turns a path from the job's root into one from where it starts.
func (f Files) FromStart(rooted string) string {
	relative, _ := filepath.Rel(path.Join("/", f.Start), path.Join("/", rooted)) // both are absolute
	return relative
}

// EscapeGlob returns a pattern that matches only this path.
func EscapeGlob(path string) string { return globEscaper.Replace(path) }

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

// Out returns the patterns of the results that come back, from the root. A shared directory needs none.
func (r *Request) Out() []string {
	if r.Files.Site.Shared {
		return nil
	}
	patterns := r.Options.Out
	if r.Script != nil && r.Script.Slurm != nil {
		patterns = slices.Concat(patterns, slices.DeleteFunc(r.Script.Slurm.Globs(len(r.Tasks) > 0), path.IsAbs))
	}
	return r.Files.Rooted(patterns)
}

// Kept returns the directories that stay in the workspace: names at any depth, and paths from the root.
func (f Files) Kept(asked []string) []string {
	kept := []string{"target", "node_modules", ".venv"} // these make a second build warm
	for _, dir := range asked {
		if dir = path.Clean(dir); strings.Contains(dir, "/") {
			dir = path.Join(f.Start, dir)
		}
		kept = append(kept, dir)
	}
	return kept
}

// PathsDigest stands for a list of sensitive paths, in Files.Vetted.
func PathsDigest(paths []string) string { return statedir.Digest(strings.Join(paths, "\x00")) }
