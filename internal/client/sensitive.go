package client

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/host/tablefile"
	"hecate/route"
)

// addSource records a file or directory that the user named, with and without symlinks resolved, so that it is
// checked against the sensitive paths.
func (p *Prepared) addSource(path string) {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	p.Files.Sources = append(p.Files.Sources, slices.Compact([]string{absolute, resolved})...)
}

// markSensitive marks the job sensitive if its directory, or any file that it sends, matches one of patterns.
func (p *Prepared) markSensitive(patterns []string) {
	if len(patterns) == 0 {
		return
	}
	// Resolve the patterns' symlinks again: one may be newer than the coordinator's copy of the table.
	table := &route.Table{SensitivePaths: slices.Concat(patterns, tablefile.Aliases(patterns))}
	named := append([]string{p.Dir, p.RealDir}, p.Files.Sources...)
	p.Files.Sensitive = slices.ContainsFunc(named, table.Protects)
	if example := p.findSensitiveFile(table); example != "" {
		p.Files.Sensitive = true
		p.noticef("the job is sensitive, as %s travels with it", p.Files.FromStart(example))
	} else if example := p.findSensitiveData(table); example != "" {
		p.Files.Sensitive = true
		p.noticef("the job is sensitive, as %s is in its data", example)
	}
}

// findSensitiveFile returns the tree path of a sensitive file, else of a sensitive directory, else "". Each entry is
// checked under its real path and under the path by which the user reached it.
func (p *Prepared) findSensitiveFile(table *route.Table) (found string) {
	roots := []string{p.Files.Root}
	typedRoot := strings.TrimSuffix(p.Dir, "/"+p.Files.Start)
	if typedRoot != p.Files.Root && blob.Inode(typedRoot) == p.Files.RootInode {
		roots = append(roots, typedRoot)
	}
	for _, path := range slices.AppendSeq(p.committed, maps.Keys(p.tree.Files)) {
		file := p.tree.Files[path]
		aliases := []string{file.Source}
		for _, root := range roots {
			aliases = append(aliases, filepath.Join(root, path))
		}
		if !slices.ContainsFunc(slices.Compact(aliases), table.Protects) {
			continue
		}
		found = path
		if !file.Mode.IsDir() {
			break
		}
	}
	return found
}

// privateDirs lists the directories that are sent only if --in names them, or something inside them.
func (p *Prepared) privateDirs() []string {
	return []string{filepath.Join(userHome(), ".ssh"), p.client.Home.Root}
}

// dropPrivate removes the private directories below source, which was added to the tree as path.
func (p *Prepared) dropPrivate(path, source string) {
	source, _ = filepath.EvalSymlinks(source)
	for _, private := range p.privateDirs() {
		if inner, inside := resolveWithin(source, private); inside && inner != "." {
			p.tree.Drop(filepath.Join(path, inner))
		}
	}
}

// overlapsPrivate reports whether source is inside a private directory, or contains one.
func (p *Prepared) overlapsPrivate(source string) bool {
	resolved, _ := filepath.EvalSymlinks(source)
	return slices.ContainsFunc(p.privateDirs(), func(private string) bool {
		private, _ = filepath.EvalSymlinks(private)
		_, contains := resolveWithin(resolved, private)
		_, inside := resolveWithin(private, resolved)
		return private != "" && (contains || inside)
	})
}
