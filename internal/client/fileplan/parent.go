package fileplan

import (
	"maps"
	"os"
	"path/filepath"

	"hecate/internal/files/snapshot"
	"hecate/internal/files/workspace"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
)

// findTree returns the top of the tree that a job which starts in dir is sent with by default: a git work tree or,
// for a job's child, that job's own copy of one.
func (p *Plan) findTree(dir string) (root string, found bool) {
	root, found = snapshot.GitRoot(dir)
	if found && root != p.Home.Machine { // that .git only keeps a job's git from looking further up
		return root, true
	}
	if tree := os.Getenv(agentapi.TreeVariable); tree != "" {
		tree, _ = filepath.EvalSymlinks(tree)
		if _, inside := resolveWithin(tree, dir); inside {
			return tree, true
		}
	}
	return "", false
}

// inheritCommit gives a child the commit of its parent, if it is sent with that job's tree. The parent may have changed
// the tree, so it counts as dirty.
func (p *Plan) inheritCommit() bool {
	tree, _ := filepath.EvalSymlinks(os.Getenv(agentapi.TreeVariable))
	commit := os.Getenv("HECATE_GIT_COMMIT")
	if !p.Child || p.Files.Root != tree || commit == "" {
		return false
	}
	p.Files.Git = jobspec.Git{Commit: commit, Dirty: true}
	return true
}

// dropKept removes from a job's own tree the directories that its workspace keeps between jobs, which git would have
// ignored.
func (p *Plan) dropKept() {
	if p.Child && p.tree.Git.Commit == "" && os.Getenv(agentapi.TreeVariable) != "" {
		kept := p.Files.Kept(p.Options.Keep)
		maps.DeleteFunc(p.tree.Files, func(path string, _ snapshot.File) bool { return workspace.Keeps(kept, path) })
	}
}
