package coordinator

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/tablefile"
	"hecate/route"
)

const (
	tablePoll = time.Second
	// tableSettle is how long a changed table must stay the same. An editor may
	// empty or remove the file for a moment, which would drop nodes and reject jobs.
	tableSettle = 50 * time.Millisecond
)

type tableFile struct {
	mu   sync.Mutex
	last state.TableFile
}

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

// withAliases adds the other spellings of a table's sensitive paths, which take I/O to find.
func withAliases(file state.TableFile) state.TableFile {
	if table, err := route.ParseTable("", file.Data); err == nil {
		file.Aliases = tablefile.Aliases(table.SensitivePaths)
	}
	return file
}

func (c *coordinator) pollTable() {
	for ticker := time.NewTicker(tablePoll); ; {
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
			c.reloadTable()
		}
	}
}

// reloadTable hands the loop any edit. Events that are posted after it returns see that edit.
func (c *coordinator) reloadTable() {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	before, now := c.table.last, readTable(c.Table)
	for tries := 0; !sameTable(now, before) && tries < 20; tries++ {
		time.Sleep(tableSettle)
		before, now = now, readTable(c.Table)
	}
	if sameTable(now, c.table.last) {
		return
	}
	c.table.last, now = now, withAliases(now)
	c.post(func() {
		c.state.SetTable(now)
		for _, l := range c.links {
			concurrent.Wake(l.relook)
		}
	})
}
