package counters

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"hecate/internal/host/concurrent"
)

// mostListed bounds each list of a reading.
const mostListed = 64

// Config says what a Reader reads.
type Config struct {
	// Root is where Linux's /proc, /sys, /dev and /etc lie. With none, it reads this machine, whatever its system.
	Root string
	// User is who jobs run as, and State is where hecate keeps their files.
	User, State string
	// Program is the path of the agent's copy of hecate.
	Program string
	// JobsLeaveLogin is set where keepers move to units of the user's systemd.
	JobsLeaveLogin bool
	// Statfs stands in for the system call, unless it is nil.
	Statfs func(path string) (Space, error)
}

// Reader takes readings. It is not safe for concurrent use.
type Reader struct {
	Config
	probes []probe

	log      kernelLog
	spaces   concurrent.Watchdog[Space]
	targets  concurrent.Watchdog[[]Target]
	fills    []Target
	fillsAt  time.Duration
	writable map[string]bool // mounts that have been
	fastest  map[string]int  // the best speed of each interface
	active   map[string]bool // InfiniBand ports that have been
}

// probe fills in its part of a reading. One that fails spares the rest.
type probe struct {
	name Probe
	read func(*Reader, *Reading) error
}

var linuxProbes = []probe{
	{CPUProbe, (*Reader).readCPU}, {StallProbe, (*Reader).readStalls}, {ClockProbe, (*Reader).readClocks}, {NUMAProbe, (*Reader).readNUMA},
	{SwapProbe, (*Reader).readSwap}, {OOMProbe, (*Reader).readOOM}, {ECCProbe, (*Reader).readECC},
	{DiskProbe, (*Reader).readDisks}, {MountProbe, (*Reader).readMounts}, {ShareProbe, (*Reader).readShares}, {TargetProbe, (*Reader).readTargets},
	{InterfaceProbe, (*Reader).readInterfaces}, {TCPProbe, (*Reader).readTCP}, {InfiniBandProbe, (*Reader).readPorts},
	{LogProbe, (*Reader).readLog}, {LogindProbe, (*Reader).readLogind},
}

// NewReader returns a Reader, which must be closed.
func NewReader(config Config) *Reader {
	r := &Reader{Config: config, probes: linuxProbes, writable: map[string]bool{}, fastest: map[string]int{}, active: map[string]bool{}}
	if r.Root == "" && runtime.GOOS != "linux" {
		r.probes = portableProbes
	}
	if r.Statfs == nil {
		r.Statfs = statfs
	}
	return r
}

// Close lets go of the kernel's log.
func (r *Reader) Close() { r.log.close() }

// Read takes a reading, but for its Boot and its Jobs.
func (r *Reader) Read() *Reading {
	reading := &Reading{Uptime: r.uptime(), Probes: map[Probe]string{}}
	for _, p := range r.probes {
		reading.Probes[p.name] = explain(r.try(p, reading))
	}
	reading.Clock = time.Now()
	return reading
}

// try spares the other probes, and the agent: procfs panics on some lines that are shorter than it expects.
func (r *Reader) try(p probe, reading *Reading) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its files are in an unknown format (%v)", cause)
		}
	}()
	return p.read(r, reading)
}

func explain(err error) string {
	failed, onFile := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return ""
	case onFile && errors.Is(err, fs.ErrPermission):
		return "no right to read " + failed.Path
	case onFile && errors.Is(err, fs.ErrNotExist):
		return "there is no " + failed.Path
	}
	return err.Error()
}

var loaded = time.Now()

func (r *Reader) uptime() time.Duration {
	first, _, _ := strings.Cut(r.text("proc/uptime"), " ")
	if seconds, err := strconv.ParseFloat(first, 64); err == nil {
		return time.Duration(seconds * float64(time.Second))
	}
	return time.Since(loaded)
}

func (r *Reader) path(elem ...string) string {
	return filepath.Join(r.Root+"/", filepath.Join(elem...))
}

func (r *Reader) proc() (procfs.FS, error) { return procfs.NewFS(r.path("proc")) }

func (r *Reader) self() (procfs.Proc, error) {
	proc, err := r.proc()
	if err != nil {
		return procfs.Proc{}, err
	}
	return proc.Self()
}

// glob returns the paths, from the root, that match a pattern.
func (r *Reader) glob(pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(r.path()), pattern)
	return paths
}

// text returns a small file without surrounding space, or "".
func (r *Reader) text(path string) string {
	data, _ := os.ReadFile(r.path(path))
	return strings.TrimSpace(string(data))
}

// number returns the one that a file holds, or zero.
func (r *Reader) number(path string) uint64 {
	n, _ := strconv.ParseUint(r.text(path), 10, 64)
	return n
}

// keyed adds up the numbers that follow these words at the start of a line. It fails if no line has one.
func (r *Reader) keyed(path string, keys ...string) (sum uint64, err error) {
	data, err := os.ReadFile(r.path(path))
	if err != nil {
		return 0, err
	}
	found := false
	for line := range strings.Lines(string(data)) {
		for _, key := range keys {
			if rest, ok := strings.CutPrefix(strings.TrimSpace(line), key+" "); ok {
				n, _ := strconv.ParseUint(strings.TrimSpace(rest), 10, 64)
				sum, found = sum+n, true
			}
		}
	}
	if !found {
		return 0, fmt.Errorf("/%s has no %s", path, keys[0])
	}
	return sum, nil
}
