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

// LogCategory is a kind of error in the kernel log.
type LogCategory string

// The categories.
const (
	LogGPU      LogCategory = "GPU"
	LogOOM      LogCategory = "out of memory"
	LogHardware LogCategory = "hardware"
	LogDisk     LogCategory = "disk"
	LogHang     LogCategory = "hung task or core"
	LogNetwork  LogCategory = "network"
)

// LogCount counts the lines of one category since the Reader was created.
type LogCount struct {
	Count uint64 `cbor:"Count"`
	// Last is the most recent line.
	Last string `cbor:"Last"`
}

// logPatterns classifies lines. The first match wins, and most lines match nothing.
var logPatterns = []struct {
	category LogCategory
	pattern  text.Pattern
}{
	{LogGPU, text.NewPattern(`NVRM: Xid|amdgpu.*(GPU reset begin|ring \S+ timeout)`)},
	{LogOOM, text.NewPattern(`[Oo]ut of memory: Killed process`)},
	{LogHardware, text.NewPattern(`Machine check events logged|PCIe Bus Error|\[Hardware Error\]: (CPU|event severity)`)},
	{LogDisk, text.NewPattern(`I/O error|critical medium error|(EXT4-fs|BTRFS) error|XFS .*[Cc]orruption|` +
		`ata\d.*exception Emask|nvme.*timeout`)},
	{LogHang, text.NewPattern(`soft lockup|blocked for more than \d+ seconds|rcu.* detected stall`)},
	{LogNetwork, text.NewPattern(`NETDEV WATCHDOG|Detected \w+ Unit Hang|nfs: server \S+ not responding|LustreError|` +
		`table full, dropping packet`)},
}

// logLinePrefix matches what /dev/kmsg or syslog puts before a message.
var logLinePrefix = text.NewPattern(`^\d+,\d+,\d+,[^;]*;|^.*? kernel: (\[ *[\d.]+\] )?`)

// maxLogReads bounds the work that a flood of lines can cause in one reading.
const maxLogReads = 1000

// kernelLog follows the kernel log. It ignores the lines that were written before it was opened.
type kernelLog struct {
	// fd is a raw descriptor, because Go's poller would make a read of an empty /dev/kmsg block.
	fd int
	// info describes the open file. It is nil while the log is closed.
	info    os.FileInfo
	path    string
	partial string // the start of a line whose end has not been read yet
	counts  map[LogCategory]LogCount
}

func (r *Reader) readLog(into *Reading) error {
	l := &r.log
	if l.rotated() {
		l.close()
	}
	available := l.info != nil || l.open(r.path("dev/kmsg")) || l.open(r.path("var/log/kern.log"))
	if !available {
		return errors.New("no permission to read the kernel log (dmesg_restrict)")
	}
	l.readNewLines()
	into.Log = maps.Clone(l.counts)
	return nil
}

// rotated reports whether the open file has been removed or replaced.
func (l *kernelLog) rotated() bool {
	if l.info == nil {
		return false
	}
	current, err := os.Stat(l.path)
	return err != nil || !os.SameFile(current, l.info)
}

// open opens a log at its end, and reports whether it could.
func (l *kernelLog) open(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	_, _ = syscall.Seek(fd, 0, io.SeekEnd)
	*l = kernelLog{fd: fd, info: info, path: path, counts: l.counts}
	return true
}

func (l *kernelLog) close() {
	if l.info != nil {
		_ = syscall.Close(l.fd)
		l.info = nil
	}
}

func (l *kernelLog) readNewLines() {
	buf := make([]byte, 8<<10) // /dev/kmsg returns one whole record per read
	for range maxLogReads {
		n, err := syscall.Read(l.fd, buf)
		if errors.Is(err, syscall.EPIPE) { // the kernel overwrote unread records
			continue
		}
		if n <= 0 {
			return
		}
		lines := strings.Split(l.partial+string(buf[:n]), "\n")
		for _, line := range lines[:len(lines)-1] {
			l.count(line)
		}
		l.partial = text.Clip(lines[len(lines)-1], len(buf))
	}
}

func (l *kernelLog) count(line string) {
	for _, p := range logPatterns {
		if !p.pattern().MatchString(line) {
			continue
		}
		if l.counts == nil {
			l.counts = map[LogCategory]LogCount{}
		}
		message := text.Clip(logLinePrefix().ReplaceAllString(line, ""), 160)
		l.counts[p.category] = LogCount{Count: l.counts[p.category].Count + 1, Last: message}
		return
	}
}
