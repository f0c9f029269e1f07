package proc

import (
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// tick is the unit of times in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// Get reads one process, if it exists.
func Get(pid int) (Process, bool) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return Process{}, false
	}
	return read(p)
}

func read(p procfs.Proc) (Process, bool) {
	stat, err := p.Stat()
	if err != nil {
		return Process{}, false
	}
	return Process{
		PID: stat.PID, Parent: stat.PPID, Session: stat.Session, Name: stat.Comm,
		CPU:    time.Duration(stat.UTime+stat.STime) * tick,
		Reaped: time.Duration(stat.CUTime+stat.CSTime) * tick,
		RSS:    int64(stat.ResidentMemory()),
		Zombie: stat.State == "Z" && stat.NumThreads <= 1,
	}, true
}

// All reads every process that this user can see.
func All() []Process {
	procs, _ := procfs.AllProcs()
	all := make([]Process, 0, len(procs))
	for _, p := range procs {
		if process, ok := read(p); ok {
			all = append(all, process)
		}
	}
	return all
}

var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// Tree returns a process followed by its descendants.
func Tree(pid int) []Process {
	if !kernelListsChildren() {
		return withDescendants(All(), func(p Process) bool { return p.PID == pid })
	}
	var tree []Process
	for queue := []int{pid}; len(queue) > 0; queue = queue[1:] {
		if p, ok := Get(queue[0]); ok {
			tree = append(tree, p)
			queue = append(queue, children(p.PID)...)
		}
	}
	return tree
}

func children(pid int) []int {
	var pids []int
	tasks := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, _ := os.ReadDir(tasks)
	for _, thread := range threads {
		list, _ := os.ReadFile(tasks + thread.Name() + "/children")
		for field := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}

func environ(pid int) []string   { return readNULSeparated(pid, "environ") }
func arguments(pid int) []string { return readNULSeparated(pid, "cmdline") }

func readNULSeparated(pid int, file string) []string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file)
	return strings.Split(string(data), "\x00")
}

// AdoptOrphans makes this process the parent of any descendant whose own parent
// exits. It reports whether the system can do that.
func AdoptOrphans() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil }

// AwaitExit waits up to timeout for a child to exit, without reaping it. It returns at once if the kernel has
// no pidfd_open.
func AwaitExit(child int, timeout time.Duration) {
	if fd, err := unix.PidfdOpen(child, 0); err == nil {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(timeout.Milliseconds()))
		_ = unix.Close(fd)
	}
}

// BootID changes when the machine restarts. It includes the start time of process 1, so it also changes when
// a container restarts.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	boot := strings.TrimSpace(string(id))
	if initProcess, err := procfs.NewProc(1); err == nil {
		if stat, err := initProcess.Stat(); err == nil {
			boot += "/" + strconv.FormatUint(stat.Starttime, 10)
		}
	}
	return boot
}

// RSSUnit is the number of bytes in one unit of rusage's Maxrss.
const RSSUnit = 1024

// BlockUnit is the number of bytes in one unit of rusage's Inblock and Oublock.
const BlockUnit = 512

// Blocked returns the fraction of the processes' active threads that are waiting for I/O at this moment.
func Blocked(processes []Process) float64 {
	states := map[string]float64{}
	for _, p := range processes {
		threads, _ := procfs.AllThreads(p.PID)
		for _, thread := range threads {
			if stat, err := thread.Stat(); err == nil {
				states[stat.State]++
			}
		}
	}
	return states["D"] / max(1, states["D"]+states["R"])
}

// LargestWritten returns the largest file that the processes have open for writing on the file system
// of dir, with the disk space that it takes.
func LargestWritten(pids []int, dir string) (path string, size int64) {
	const blockSize = 512
	var mount unix.Stat_t
	if unix.Stat(dir, &mount) != nil {
		return "", 0
	}
	for _, pid := range pids {
		for number := range writableDescriptors(pid) {
			var file unix.Stat_t
			fd := "/proc/" + strconv.Itoa(pid) + "/fd/" + number
			if unix.Stat(fd, &file) != nil {
				continue
			}
			if file.Dev == mount.Dev && file.Mode&unix.S_IFMT == unix.S_IFREG && file.Blocks*blockSize > size {
				path, _ = os.Readlink(fd)
				size = file.Blocks * blockSize
			}
		}
	}
	return path, size
}

// Handles reports whether a process has installed a handler for a signal.
func Handles(pid int, signal syscall.Signal) bool {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	_, rest, _ := strings.Cut(string(status), "\nSigCgt:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	caught, _ := strconv.ParseUint(digits, 16, 64)
	return caught&(1<<(signal-1)) != 0
}

// Writing returns the paths of the files that the processes have open for writing, and whether they append to each.
func Writing(pids []int) map[string]bool {
	files := map[string]bool{}
	for _, pid := range pids {
		dir := "/proc/" + strconv.Itoa(pid)
		for fd := range writableDescriptors(pid) {
			path, _ := os.Readlink(dir + "/fd/" + fd)
			info, _ := os.ReadFile(dir + "/fdinfo/" + fd)
			_, rest, _ := strings.Cut(string(info), "flags:\t")
			octal, _, _ := strings.Cut(rest, "\n")
			flags, _ := strconv.ParseUint(octal, 8, 64)
			files[path] = flags&unix.O_APPEND != 0
		}
	}
	return files
}

// writableDescriptors yields the numbers of a process's descriptors that are open for writing.
func writableDescriptors(pid int) iter.Seq[string] {
	return func(yield func(string) bool) {
		dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			var link unix.Stat_t // it has the descriptor's mode
			if unix.Lstat(dir+entry.Name(), &link) == nil && link.Mode&unix.S_IWUSR != 0 && !yield(entry.Name()) {
				return
			}
		}
	}
}

// Owner returns the id of the user that a process runs as.
func Owner(pid int) (uid int, ok bool) {
	var stat unix.Stat_t
	err := unix.Stat("/proc/"+strconv.Itoa(pid), &stat)
	return int(stat.Uid), err == nil
}

// Locker returns the id of a process that has an flock on a file, or zero.
func Locker(file *os.File) int {
	var stat unix.Stat_t
	_ = unix.Fstat(int(file.Fd()), &stat)
	locks, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(locks)) { // as in "1: FLOCK ADVISORY WRITE 512 fd:01:4242 0 EOF"
		if f := strings.Fields(line); len(f) > 5 && f[1] == "FLOCK" && strings.HasSuffix(f[5], fmt.Sprint(":", stat.Ino)) {
			pid, _ := strconv.Atoi(f[4])
			return pid
		}
	}
	return 0
}
