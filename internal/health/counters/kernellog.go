package counters

import (
	"errors"
	"io"
	"maps"
	"os"
	"strings"
	"syscall"

	"hecate/internal/render/text"
)

// Trouble is a kind of line in the kernel's log.
type Trouble string

// The kinds.
const (
	GPUTrouble      Trouble = "GPU"
	OOMTrouble      Trouble = "out of memory"
	HardwareTrouble Trouble = "hardware"
	DiskTrouble     Trouble = "disk"
	HangTrouble     Trouble = "hung task or core"
	NetworkTrouble  Trouble = "network"
)

// Logged counts the lines of one kind since the Reader began.
type Logged struct {
	Count uint64 `cbor:"Count"`
	Last  string `cbor:"Last"`
}

// troubles sorts lines. The first that matches wins; most lines match none.
var troubles = []struct {
	kind    Trouble
	pattern text.Pattern
}{
	{GPUTrouble, text.NewPattern(`NVRM: Xid|amdgpu.*(GPU reset begin|ring \S+ timeout)`)},
	{OOMTrouble, text.NewPattern(`[Oo]ut of memory: Killed process`)},
	{HardwareTrouble, text.NewPattern(`Machine check events logged|PCIe Bus Error|\[Hardware Error\]: (CPU|event severity)`)},
	{DiskTrouble, text.NewPattern(`I/O error|critical medium error|(EXT4-fs|BTRFS) error|XFS .*[Cc]orruption|ata\d.*exception Emask|nvme.*timeout`)},
	{HangTrouble, text.NewPattern(`soft lockup|blocked for more than \d+ seconds|rcu.* detected stall`)},
	{NetworkTrouble, text.NewPattern(`NETDEV WATCHDOG|Detected \w+ Unit Hang|nfs: server \S+ not responding|LustreError|table full, dropping packet`)},
}

// kernelLog follows the log from where it ended when it was opened.
type kernelLog struct {
	// fd is raw: Go's poller would make a read of the empty device wait.
	fd     int
	opened os.FileInfo
	path   string
	rest   string // of a line that has not ended
	counts map[Trouble]Logged
}

// readsPerReading bounds the work that a flood of lines can cause.
const readsPerReading = 1000

func (r *Reader) readLog(into *Reading) error {
	l := &r.log
	if now, err := os.Stat(l.path); l.opened != nil && (err != nil || !os.SameFile(now, l.opened)) { // it was rotated
		l.close()
	}
	if l.opened == nil && !l.open(r.path("dev/kmsg")) && !l.open(r.path("var/log/kern.log")) {
		return errors.New("no right to read the kernel log (dmesg_restrict)")
	}
	block := make([]byte, 8<<10) // the device gives one whole record a read
	for range readsPerReading {
		n, err := syscall.Read(l.fd, block)
		if errors.Is(err, syscall.EPIPE) { // records were overwritten
			continue
		} else if n <= 0 {
			break
		}
		lines := strings.Split(l.rest+string(block[:n]), "\n")
		for _, line := range lines[:len(lines)-1] {
			l.count(line)
		}
		l.rest = text.Clip(lines[len(lines)-1], len(block))
	}
	into.Log = maps.Clone(l.counts)
	return nil
}

func (l *kernelLog) open(path string) bool {
	info, statErr := os.Stat(path)
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil || statErr != nil {
		return false
	}
	_, _ = syscall.Seek(fd, 0, io.SeekEnd)
	l.fd, l.opened, l.path, l.rest = fd, info, path, ""
	return true
}

func (l *kernelLog) close() {
	if l.opened != nil {
		_, l.opened = syscall.Close(l.fd), nil
	}
}

// linePrefix is what the device, or else syslog, puts before a message.
var linePrefix = text.NewPattern(`^\d+,\d+,\d+,[^;]*;|^.*? kernel: (\[ *[\d.]+\] )?`)

func (l *kernelLog) count(line string) {
	for _, t := range troubles {
		if !t.pattern().MatchString(line) {
			continue
		} else if l.counts == nil {
			l.counts = map[Trouble]Logged{}
		}
		l.counts[t.kind] = Logged{l.counts[t.kind].Count + 1, text.Clip(linePrefix().ReplaceAllString(line, ""), 160)}
		return
	}
}
