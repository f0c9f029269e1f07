package agent

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"hecate/internal/files/blob"
	"hecate/internal/job/array"
)

// command returns the attempt's arguments, with the path of its script and its lines of the --each list filled in.
func (a *agent) command(at *attempt) ([]string, error) {
	argv := slices.Clone(at.Argv)
	if i := slices.Index(argv, ""); at.Bundle.Script != (blob.Blob{}) && i >= 0 {
		script, err := os.ReadFile(a.cache.Path(at.Bundle.Script.Hash))
		if err != nil {
			return nil, err
		}
		if err := os.MkdirAll(at.dir, 0o700); err != nil {
			return nil, err
		}
		argv[i] = filepath.Join(at.dir, "script")
		if err := os.WriteFile(argv[i], script, 0o700); err != nil {
			return nil, err
		}
	}
	if at.Lines > 0 {
		lines, err := a.lists.lines(a.cache.Path(at.Bundle.List.Hash), at.FirstLine, at.Lines)
		if err != nil {
			return nil, err
		}
		argv = array.ApplyLines(argv, lines)
	}
	return argv, nil
}

// listCache keeps the line offsets of the --each lists that were used recently.
type listCache struct {
	mu     sync.Mutex
	byPath map[string]*array.List
}

func (l *listCache) lines(path string, first int64, count int) ([]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byPath[path] == nil {
		if l.byPath == nil || len(l.byPath) >= 16 {
			l.byPath = map[string]*array.List{}
		}
		l.byPath[path] = array.NewList(path)
	}
	return l.byPath[path].Lines(first, count)
}
