package coordinator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/host/tablefile"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

const (
	tablePollPeriod = time.Second
	// tableSettleTime is how long an edited table must stay the same before it is used. An editor may empty or remove
	// the file for a moment, which would drop nodes and reject jobs.
	tableSettleTime = 50 * time.Millisecond
	// maxTableRereads bounds the wait for a table that keeps changing.
	maxTableRereads = 20
)

// tableWatcher passes edits of routing.toml to the loop. It runs outside the loop, and is safe for concurrent use.
type tableWatcher struct {
	loop *loop
	path string
	// onChange runs in the loop, after the state has been given a new table.
	onChange func()

	// mu is held for a whole reload, so that edits reach the loop in order.
	mu   sync.Mutex
	last state.TableFile
}

// poll reloads the table until the coordinator stops.
func (w *tableWatcher) poll() {
	ticker := time.NewTicker(tablePollPeriod)
	for {
		select {
		case <-w.loop.ctx.Done():
			return
		case <-ticker.C:
			w.reload()
		}
	}
}

// reload passes any edit to the loop. Events that are posted after it returns see that edit.
func (w *tableWatcher) reload() {
	w.mu.Lock()
	defer w.mu.Unlock()
	file := w.readSettled()
	if sameTable(file, w.last) {
		return
	}
	p := w.loop.newPin()
	defer p.release()
	if err := p.add(w.loop.ctx, parentsInFile(file)...); err != nil {
		slog.Error("cannot read the jobs that the table names; trying again", "error", err)
		return
	}
	w.last = file
	resolved := withAliases(file)
	w.loop.post(func(s *state.State) {
		s.SetTable(resolved)
		w.onChange()
	})
}

// readSettled reads the table. If it has been edited, it is read again until two reads agree.
func (w *tableWatcher) readSettled() state.TableFile {
	previous, file := w.last, readTable(w.path)
	for i := 0; i < maxTableRereads && !sameTable(file, previous); i++ {
		time.Sleep(tableSettleTime)
		previous, file = file, readTable(w.path)
	}
	return file
}

// read returns the table as it is on disk, for a client on another machine.
func (w *tableWatcher) read(context.Context, wire.None) (clientapi.TableFile, error) {
	file := readTable(w.path)
	return clientapi.TableFile{Path: w.path, Data: file.Data}, file.Err
}

// write saves a client's edit, and has it applied before it returns.
func (w *tableWatcher) write(_ context.Context, edit clientapi.TableEdit) (wire.None, error) {
	w.mu.Lock()
	err := tablefile.Swap(w.path, edit.Old, edit.New)
	w.mu.Unlock()
	w.reload()
	return wire.None{}, err
}

// isAt reports whether path leads to the table's file.
func (w *tableWatcher) isAt(path string) bool {
	own, ownErr := os.Stat(w.path)
	other, otherErr := os.Stat(path)
	return path == w.path || ownErr == nil && otherErr == nil && os.SameFile(own, other)
}

// readTable treats a missing file as an empty table.
func readTable(path string) state.TableFile {
	data, err := tablefile.Read(path)
	if errors.Is(err, os.ErrNotExist) {
		return state.TableFile{}
	}
	return state.TableFile{Data: data, Err: err}
}

func sameTable(a, b state.TableFile) bool {
	return bytes.Equal(a.Data, b.Data) && fmt.Sprint(a.Err) == fmt.Sprint(b.Err)
}

// withAliases adds the other spellings of a table's sensitive paths. Finding them takes I/O, which the state cannot do.
func withAliases(file state.TableFile) state.TableFile {
	if table, err := route.ParseTable("", file.Data); err == nil {
		file.Aliases = tablefile.Aliases(table.SensitivePaths)
	}
	return file
}

// parentsIn returns the jobs that a table's types come after. They must be in memory when the state is given the table.
func parentsIn(table *route.Table) (ids []job.ID) {
	for _, jobType := range table.Types {
		for _, id := range jobType.Parents() {
			ids = append(ids, job.ID(id))
		}
	}
	return ids
}

// parentsInFile is parentsIn for a table that may be broken.
func parentsInFile(file state.TableFile) []job.ID {
	table, err := route.ParseTable("", file.Data)
	if err != nil {
		return nil
	}
	return parentsIn(table)
}
