package agent

import (
	"os"
	"path/filepath"
	"slices"

	"hecate/internal/files/blob"
	"hecate/internal/job/array"
)

// outfitter gives a staged attempt what it starts with: its command, its variables, its software and its gang.
type outfitter struct {
	*storage
	binary string // the path of this program
	lists  array.Lists
}

// command returns the attempt's arguments, with the path of its script and its lines of the --each list filled in.
func (o *outfitter) command(at *attempt) ([]string, error) {
	if at.standsBy() {
		return []string{o.home.Path(programDir, "hecate"), "stand-by"}, nil
	}
	argv := slices.Clone(at.Argv)
	if i := slices.Index(argv, ""); at.Bundle.Script != (blob.Blob{}) && i >= 0 {
		script, err := os.ReadFile(o.cache.Path(at.Bundle.Script.Hash))
		if err != nil {
			return nil, err
		}
		if err := os.MkdirAll(at.dir, 0o700); err != nil {
			return nil, err
		}
		argv[i] = at.scriptPath()
		if err := os.WriteFile(argv[i], script, 0o700); err != nil {
			return nil, err
		}
	}
	if at.Lines > 0 {
		lines, err := o.lists.Lines(o.cache.Path(at.Bundle.List.Hash), at.FirstLine, at.Lines)
		if err != nil {
			return nil, err
		}
		argv = array.ApplyLines(argv, lines)
	}
	return argv, nil
}

func (at *attempt) scriptPath() string { return filepath.Join(at.dir, "script") }
