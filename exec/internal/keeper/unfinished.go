package keeper

import (
	"maps"
	"os"
	"path/filepath"
	"syscall"

	"hecate/internal/host/proc"
	"hecate/internal/protocol/wire"
)

// unfinishedName is the file, in an attempt's directory, that Unfinished reads.
const unfinishedName = "unfinished"

// noteUnfinished records the files that a signal is about to leave half written. A process that handles the signal
// can still finish its own.
func (a *attempt) noteUnfinished(signal syscall.Signal) {
	var doomed []int
	for _, p := range descendants() {
		if !proc.Handles(p.PID, signal) {
			doomed = append(doomed, p.PID)
		}
	}
	files := Unfinished(a.spec.Dir)
	maps.Copy(files, proc.Writing(doomed))
	// Without the record, whoever copies the files has only its own observations.
	if data, err := wire.Marshal(files); err == nil && os.MkdirAll(a.spec.Dir, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(a.spec.Dir, unfinishedName), data, 0o600)
	}
}

// Unfinished returns the files that the attempt in dir was writing when it was killed, as proc.Writing does.
func Unfinished(dir string) map[string]bool {
	data, _ := os.ReadFile(filepath.Join(dir, unfinishedName))
	if files, _ := wire.Unmarshal[map[string]bool](data); files != nil {
		return files
	}
	return map[string]bool{}
}
