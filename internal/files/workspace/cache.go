package workspace

import (
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hecate/internal/files/blob"
)

// areaCache holds the most recently laid out workspace for a minute, since the next job will probably use it too.
type areaCache struct {
	mu   sync.Mutex
	area *area
	// recordStat is the Stat of the area's record file. The cached area is stale if that has changed.
	recordStat blob.Stat
	expiry     *time.Timer
	// scan is nil unless the area has been scanned since its owner ended.
	scan *watchedScan
}

// put caches a. If a is nil, it empties the cache.
func (c *areaCache) put(a *area) {
	const lifetime = time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	c.area = a
	c.dropScan()
	if a == nil {
		return
	}
	if c.expiry == nil {
		c.expiry = time.AfterFunc(lifetime, func() { c.put(nil) })
	}
	c.recordStat = blob.Lstat(filepath.Join(a.dir, recordFile))
	c.expiry.Reset(lifetime)
}

// load returns the area in dir, from the cache if possible. The caller must hold the area's lock.
func (c *areaCache) load(dir string) *area {
	c.mu.Lock()
	a, recordStat := c.area, c.recordStat
	c.mu.Unlock()
	if a != nil && a.dir == dir && blob.Lstat(filepath.Join(dir, recordFile)) == recordStat {
		return &area{dir: dir, record: a.record, placed: a.placed, index: a.index, cache: c, cached: a}
	}
	return loadArea(dir)
}

// watchedScan is the outcome of scanning an idle workspace. It holds for as long as its watch is quiet, which saves the
// next job a second scan. A watch misses a write through a hard link, so it is never trusted across a job.
type watchedScan struct {
	patterns []string
	files    []File
	dirs     []string
	intact   []bool
	watch    *watch
}

// scanOf returns the last scan of a cached area, or nil unless it still holds and had the same patterns.
func (c *areaCache) scanOf(a *area, patterns []string) *watchedScan {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.area != a || c.scan == nil || !slices.Equal(c.scan.patterns, patterns) || !c.scan.watch.quiet() {
		return nil
	}
	return c.scan
}

// keepScan takes over a scan of a cached area, with its watch.
func (c *areaCache) keepScan(a *area, scan *watchedScan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.area != a || !scan.watch.quiet() {
		scan.watch.close()
		return
	}
	c.dropScan()
	c.scan = scan
}

// dropScan forgets the last scan. The caller holds mu.
func (c *areaCache) dropScan() {
	if c.scan != nil {
		c.scan.watch.close()
		c.scan = nil
	}
}
