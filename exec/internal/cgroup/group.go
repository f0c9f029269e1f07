package cgroup

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"hecate/internal/render/units"
)

// maxReusablePeak is the highest memory peak after which a group is reused for another job. The kernel frees groups
// slowly, so an array of tiny tasks must not create one for each task.
const maxReusablePeak = 16 * units.MB

// Group holds the processes of one job.
type Group struct {
	dir   *os.File
	limit int64
}

// Group returns an empty group with a limit in bytes, or with none if that is zero. At the limit the kernel
// first drops the job's page cache, and then kills all its processes.
func (s *Scope) Group(limit int64) (*Group, error) {
	if g := s.spare; g != nil {
		s.spare = nil
		if g.limit == limit {
			return g, nil
		}
		g.remove()
	}
	s.made++
	path := filepath.Join(s.Dir, "job-"+strconv.Itoa(s.made))
	if err := os.Mkdir(path, 0o755); err != nil {
		return nil, err
	}
	if limit > 0 {
		_ = write(path, "memory.swap.max", "0") // absent where swap is not accounted
		if err := write(path, "memory.max", strconv.FormatInt(limit, 10)); err != nil {
			return nil, err
		}
		if err := write(path, "memory.oom.group", "1"); err != nil {
			return nil, err
		}
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &Group{dir: dir, limit: limit}, nil
}

// Release takes back a group whose job has ended.
func (s *Scope) Release(g *Group) {
	if max(g.Peak(), g.number("memory.current")) <= maxReusablePeak && g.OOM() == (OOM{}) {
		s.spare = g
	} else {
		g.remove()
	}
}

func (g *Group) remove() {
	_ = g.dir.Close()
	_ = os.Remove(g.Path()) // a group that still has processes is removed with the scope
}

// Path returns the group's directory.
func (g *Group) Path() string { return g.dir.Name() }

// Memory returns the bytes of anonymous and shared memory, and the rest of the group's charge, which is mostly
// page cache.
func (g *Group) Memory() (used, cache int64) {
	stat := g.table("memory.stat")
	used = stat["anon"] + stat["shmem"]
	return used, max(0, g.number("memory.current")-used)
}

// Peak returns the group's highest charge in bytes, with page cache. It is zero before Linux 5.19.
func (g *Group) Peak() int64 { return g.number("memory.peak") }

func (g *Group) number(file string) int64 {
	data, _ := os.ReadFile(filepath.Join(g.Path(), file))
	n, _ := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	return n
}

// OOM counts a group's out-of-memory events.
type OOM struct {
	AtLimit int64 // how often the group reached its own limit
	Kills   int64 // how many of its processes the kernel killed, for any lack of memory
}

// OOM returns the group's counts.
func (g *Group) OOM() OOM {
	events := g.table("memory.events")
	return OOM{AtLimit: events["oom"], Kills: events["oom_kill"]}
}

// table parses a file in which each line has a name and a number.
func (g *Group) table(file string) map[string]int64 {
	data, _ := os.ReadFile(filepath.Join(g.Path(), file))
	table := map[string]int64{}
	for line := range strings.Lines(string(data)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		table[name], _ = strconv.ParseInt(value, 10, 64)
	}
	return table
}
