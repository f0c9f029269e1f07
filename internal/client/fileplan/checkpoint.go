package fileplan

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"hecate/internal/files/dataset"
	"hecate/internal/files/workspace"
	"hecate/internal/render/text"
	"hecate/route"
)

// planCheckpoint decides whether hecate copies the job's --checkpoint. It keeps this machine's directory of that name
// out of the tree, so that a new job does not go on from an old one's progress, unless --in names it.
func (p *Plan) planCheckpoint() error {
	dir, site := p.Options.Checkpoint, p.Files.Site
	path := filepath.Join(p.Files.Start, dir)
	switch {
	case dir == "" && p.hasFlag("checkpoint_every"):
		return errors.New("--checkpoint-every needs --checkpoint DIR")
	case dir == "":
		return nil
	case p.Grid != nil && p.Grid.Params(1).ApplyToWord(dir) != dir:
		return fmt.Errorf("--checkpoint %s: each task has its own checkpoint already, so give one name for all", dir)
	case p.tree.Files[path].Found() && p.tree.Files[path].Mode.IsRegular():
		return fmt.Errorf("--checkpoint %s is a file; name the directory that the job saves into", dir)
	case site.Shared && !p.IsArray:
		p.noticef("the job runs in a shared directory, so every attempt sees %s and hecate makes no copy of it", dir)
		return nil
	case site.Path != "":
		return fmt.Errorf(
			"--checkpoint needs a directory of the job's own, but it would run in %s; add --workdir copy", site.Path)
	case workspace.Keeps(p.Files.Kept(p.Options.Keep), path):
		return fmt.Errorf("--checkpoint %s is in a kept directory, which passes from one job to the next", dir)
	case slices.ContainsFunc(p.Files.Data, func(set dataset.Set) bool { return overlap(set.At, path) }):
		return fmt.Errorf("--checkpoint %s overlaps the job's --data, which is read-only", dir)
	}
	p.Files.Checkpoint = dir
	sent := slices.ContainsFunc(p.Options.In, func(input string) bool {
		in, _ := p.treePath(input)
		return overlap(in, path) && len(in) >= len(path)
	})
	if !sent {
		if entries, _ := os.ReadDir(filepath.Join(p.Files.Root, path)); len(entries) > 0 && p.Files.Mode == route.Copy {
			p.noticef("the job starts with an empty %s; --in %[1]s would start it from the one that is here", text.Quote(dir))
		}
		p.tree.Drop(path)
	}
	return nil
}
