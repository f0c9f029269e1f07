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
	"hecate/internal/files/dataset"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/software/container"
	"hecate/internal/software/python"
	"hecate/route"
)

// Files describes a job's working directory and the files that are sent with the job.
type Files struct {
	Mode route.Workdir `cbor:"Mode,omitempty"`
	// Site is the existing directory to run in. It is zero if hecate creates the directory.
	Site route.Site `cbor:"Site,omitzero"`
	// Travels is set if a snapshot of a shared Site was taken too, for a cluster that cannot see the Site.
	Travels bool `cbor:"Travels,omitempty"`

	// Client is zero if the job was submitted on the coordinator's machine. Otherwise Root and Sources are the client's.
	Client Client `cbor:"Client,omitzero"`
	// Root is the local directory that corresponds to the root of the job's tree.
	// Start is the job's start directory, relative to Root.
	Root  string `cbor:"Root,omitempty"`
	Start string `cbor:"Start,omitempty"`
	// RootInode identifies Root even after it has been moved.
	RootInode uint64 `cbor:"RootInode,omitempty"`
	blob.Bundle
	// Size is the total size of the tree's files, in bytes.
	Size int64 `cbor:"Size,omitempty"`
	// Data holds the job's --data.
	Data []dataset.Set `cbor:"Data,omitempty"`
	// Python is the file that the job's Python environment is built from, relative to the start directory, or is empty.
	Python python.File `cbor:"Python,omitempty"`
	// Image is zero unless the job runs in a container.
	Image container.Image `cbor:"Image,omitzero"`
	// Checkpoint is the job's --checkpoint, or is empty if hecate does not copy it.
	Checkpoint string `cbor:"Checkpoint,omitempty"`
	// Git is zero unless the tree is a copy of a git work tree that has a commit.
	Git Git `cbor:"Git,omitzero"`
	// Links maps each symlink on the path of an --out pattern to the directory in the tree that it points to.
	Links map[string]string `cbor:"Links,omitempty"`
	// Merged is set once the results of the job's parents (--after) have been overlaid on Tree.
	Merged Merged `cbor:"Merged,omitzero"`

	// Sources holds the absolute paths, as given and with symlinks resolved, of the files that were sent by name.
	Sources []string `cbor:"Sources,omitempty"`
	// Taken is when the snapshot was taken.
	Taken time.Time `cbor:"Taken,omitzero"`
	// CheckedPathsDigest is the PathsDigest of the sensitive paths that the files were last checked against.
	CheckedPathsDigest string `cbor:"Vetted,omitempty"`
	// Sensitive is set if a sensitive path matched when the job was submitted.
	Sensitive bool `cbor:"Sensitive,omitempty"`
}

// Client is a submitter that sends a job's content, and writes its results, itself.
type Client struct {
	// ID is random, and Name is for people.
	ID   string `cbor:"ID"`
	Name string `cbor:"Name"`
	// Attempt is the job.Key of the submitter, if that is a job on the machine.
	Attempt string `cbor:"Attempt,omitempty"`
	// Home is the user's home directory there.
	Home string `cbor:"Home,omitempty"`
	// Seal lets the client check that Root, Start and RootInode are the ones that it sent.
	Seal string `cbor:"Seal,omitempty"`
	// OverSSH is set if the queue is on a server, which may not be trusted with sensitive jobs.
	OverSSH bool `cbor:"OverSSH,omitempty"`
}

// Recipient identifies who is to deliver the job's results.
func (c Client) Recipient() string { return c.ID + c.Attempt }

// Remote reports whether the job's directory belongs to a Client.
func (f Files) Remote() bool { return f.Client.ID != "" }

// Project identifies the directory that the job came from, among those of all clients.
func (f Files) Project() string { return f.Client.ID + f.Root }

// AsSubmitterReads returns a table whose sensitive paths also have ~ expanded to the client's home directory.
func (f Files) AsSubmitterReads(table *route.Table) *route.Table {
	if f.Client.Home == "" {
		return table
	}
	paths := slices.Clone(table.SensitivePaths)
	for _, pattern := range table.SensitivePaths {
		if rest, inHome := strings.CutPrefix(pattern, "~"); inHome {
			paths = append(paths, path.Join(f.Client.Home, rest))
		}
	}
	return &route.Table{SensitivePaths: paths}
}

// Git says which commit a snapshot was taken from.
type Git struct {
	Commit string `cbor:"Commit"`
	// Dirty is set if a tracked file differed from the commit, or an untracked file was not ignored.
	Dirty bool `cbor:"Dirty,omitempty"`
}

// Merged is a job's tree with its parents' results overlaid on it.
type Merged struct {
	// From identifies the parents' attempts that produced the results.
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

// Toolset returns the programs of which a node needs one, for the job's Python environment or its container.
func (f Files) Toolset() route.Toolset {
	switch {
	case f.Python != "":
		return route.Toolset{Kind: "tool for " + path.Base(string(f.Python)), Programs: f.Python.Tools()}
	case f.Image != container.Image{}:
		return route.Toolset{Kind: "container runtime", Programs: text.Strings(f.Image.Runtimes())}
	}
	return route.Toolset{}
}

// SentData returns the datasets that come from the submitting machine.
func (f Files) SentData() []dataset.Set {
	return slices.DeleteFunc(slices.Clone(f.Data), dataset.Set.Declared)
}

// Rooted converts patterns relative to the start directory into patterns relative to the tree's root. A pattern
// that passes through one of Links also yields a pattern for the link's target.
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

// FromStart converts a path relative to the tree's root into a path relative to the start directory.
func (f Files) FromStart(rooted string) string {
	relative, _ := filepath.Rel(path.Join("/", f.Start), path.Join("/", rooted)) // both are absolute
	return relative
}

// EscapeGlob returns a pattern that matches only this path.
func EscapeGlob(path string) string { return globEscaper.Replace(path) }

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

// Out returns the patterns of the results to fetch, relative to the tree's root. It returns nil for a job in a
// shared directory, whose results are already in place.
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

// Kept returns the directories that stay in the workspace between jobs: the defaults and those asked for. An entry
// without a slash matches that name at any depth. An entry with a slash is a path from the tree's root.
func (f Files) Kept(asked []string) []string {
	kept := []string{"target", "node_modules", ".venv"} // build outputs and dependencies
	for _, dir := range asked {
		dir = path.Clean(dir)
		if strings.Contains(dir, "/") {
			dir = path.Join(f.Start, dir)
		}
		kept = append(kept, dir)
	}
	return kept
}

// PathsDigest returns a short hash of a list of sensitive paths.
func PathsDigest(paths []string) string { return statedir.Digest(strings.Join(paths, "\x00")) }
