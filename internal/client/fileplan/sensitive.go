package fileplan

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/host/tablefile"
	"hecate/internal/job/jobspec"
	"hecate/route"
)

// AddSource records a file or directory that the user named, with and without symlinks resolved, so that it is
// checked against the sensitive paths.
func AddSource(files *jobspec.Files, path string) {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	files.Sources = append(files.Sources, slices.Compact([]string{absolute, resolved})...)
}

// MarkSensitive marks the job sensitive if its directory, or any file that it sends, matches one of patterns.
func (p *Plan) MarkSensitive(patterns []string) {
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
func (p *Plan) findSensitiveFile(table *route.Table) (found string) {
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
