package counters

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strconv"
	"strings"
	"time"

	"hecate/internal/host/concurrent"
)

// maxListed bounds the length of each list in a Reading.
const maxListed = 64

// Config configures a Reader.
type Config struct {
	// Root is the directory that holds Linux's /proc, /sys, /dev and /etc. If it is empty, the Reader reads this
	// machine, whatever its OS.
	Root string
	// User is the account that runs the jobs.
	User string
	// State is hecate's state directory.
	State string
	// Program is the path of the agent's binary.
	Program string
	// JobsLeaveLogin is set if keepers move out of the login session, into units of the user's systemd instance.
	JobsLeaveLogin bool
	// Statfs, if not nil, replaces the system call.
	Statfs func(path string) (Space, error)
}

// Reader takes readings. It is not safe for concurrent use.
type Reader struct {
	Config
	probes []probe

	log kernelLog
	// These run the calls that can hang on a network file system.
	statfsCalls concurrent.Watchdog[Space]
	targetCalls concurrent.Watchdog[[]TargetUsage]
	// targetUsage caches the last result of readTargets, which was read at the uptime targetUsageAt.
	targetUsage   []TargetUsage
	targetUsageAt time.Duration

	wasWritable map[string]bool // by device id and mount path
	topSpeed    map[string]int  // by network interface, in Mb/s
	wasActive   map[string]bool // by InfiniBand port
}

// probe fills in one part of a reading. Its failure does not affect the other probes.
type probe struct {
	name Probe
	read func(*Reader, *Reading) error
}

var linuxProbes = []probe{
	{CPUProbe, (*Reader).readCPU},
	{StallProbe, (*Reader).readStalls},
	{ClockProbe, (*Reader).readClocks},
	{NUMAProbe, (*Reader).readNUMA},
	{SwapProbe, (*Reader).readSwap},
	{OOMProbe, (*Reader).readOOM},
	{ECCProbe, (*Reader).readECC},
	{DiskProbe, (*Reader).readDisks},
	{MountProbe, (*Reader).readMounts},
	{ShareProbe, (*Reader).readShares},
	{TargetProbe, (*Reader).readTargets},
	{InterfaceProbe, (*Reader).readInterfaces},
	{TCPProbe, (*Reader).readTCP},
	{InfiniBandProbe, (*Reader).readPorts},
	{LogProbe, (*Reader).readLog},
	{LogindProbe, (*Reader).readLogind},
}

// NewReader returns a Reader. The caller must close it.
func NewReader(config Config) *Reader {
	r := &Reader{
		Config:      config,
		probes:      linuxProbes,
		wasWritable: map[string]bool{},
		topSpeed:    map[string]int{},
		wasActive:   map[string]bool{},
	}
	if r.Root == "" && runtime.GOOS != "linux" {
		r.probes = portableProbes
	}
	if r.Statfs == nil {
		r.Statfs = statfs
	}
	return r
}

// Close closes the kernel log.
func (r *Reader) Close() { r.log.close() }

// Read takes a reading. The caller fills in its Boot and Jobs.
func (r *Reader) Read() *Reading {
	reading := &Reading{Uptime: r.uptime(), Probes: map[Probe]string{}}
	for _, p := range r.probes {
		reading.Probes[p.name] = failureReason(r.runProbe(p, reading))
	}
	reading.Clock = time.Now()
	return reading
}

// runProbe turns a panic into an error, because procfs panics on some lines that are shorter than it expects.
func (r *Reader) runProbe(p probe, reading *Reading) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a kernel file has an unknown format (%v)", cause)
		}
	}()
	return p.read(r, reading)
}

// failureReason words a probe's error for the list of checks that could not run. It returns "" for nil.
func failureReason(err error) string {
	if err == nil {
		return ""
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		switch {
		case errors.Is(err, fs.ErrPermission):
			return "no permission to read " + pathErr.Path
		case errors.Is(err, fs.ErrNotExist):
			return "there is no " + pathErr.Path
		}
	}
	return err.Error()
}

var processStart = time.Now()

// uptime falls back to the age of this process where there is no /proc/uptime.
func (r *Reader) uptime() time.Duration {
	first, _, _ := strings.Cut(r.readText("proc/uptime"), " ")
	if seconds, err := strconv.ParseFloat(first, 64); err == nil {
		return time.Duration(seconds * float64(time.Second))
	}
	return time.Since(processStart)
}
