package proc

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// Get reads one process, if it exists.
func Get(pid int) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	return withUsage([]Process{identify(info)})[0], true
}

// All reads every process that this user can see.
func All() []Process { return withUsage(list()) }

// Tree returns a process followed by its descendants.
func Tree(pid int) []Process {
	return withUsage(withDescendants(list(), func(p Process) bool { return p.PID == pid }))
}

func list() []Process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := make([]Process, len(infos))
	for i := range infos {
		all[i] = identify(&infos[i])
	}
	return all
}

func identify(info *unix.KinfoProc) Process {
	const zombie = 5
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return Process{
		PID: pid, Parent: int(info.Eproc.Ppid), Session: session,
		Name: unix.ByteSliceToString(info.Proc.P_comm[:]), Zombie: info.Proc.P_stat == zombie,
	}
}

func withUsage(all []Process) []Process {
	for i := range all {
		p := process.Process{Pid: int32(all[i].PID)}
		if times, err := p.Times(); err == nil {
			all[i].CPU = time.Duration((times.User + times.System) * float64(time.Second))
		}
		if memory, err := p.MemoryInfo(); err == nil {
			all[i].RSS = int64(memory.RSS)
		}
	}
	return all
}

// environ returns the arguments as well: the kernel keeps both in one block.
func environ(pid int) []string {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(data), "\x00")
}

func arguments(pid int) []string { return environ(pid) }

// AdoptOrphans reports false: on macOS orphans always go to launchd.
func AdoptOrphans() bool { return false }

// AwaitExit returns at once on macOS.
func AwaitExit(int, time.Duration) {}

// BootID changes when the machine restarts.
func BootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// RSSUnit is the number of bytes in one unit of rusage's Maxrss.
const RSSUnit = 1

// BlockUnit is zero: on macOS, rusage counts I/O operations, which cannot be converted to bytes.
const BlockUnit = 0

// Blocked returns zero: macOS reports the states of threads only to root.
func Blocked([]Process) float64 { return 0 }

// LargestWritten finds no file: macOS has no /proc that lists the files that a process has open.
func LargestWritten([]int, string) (path string, size int64) { return "", 0 }

// Handles reports whether a process has installed a handler for a signal.
func Handles(pid int, signal syscall.Signal) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_sigcatch&(1<<(signal-1)) != 0
}

// Writing returns the paths of the files that the processes have open for writing. It cannot tell whether they append.
func Writing(pids []int) map[string]bool {
	files := map[string]bool{}
	if len(pids) == 0 {
		return files
	}
	var list []string
	for _, pid := range pids {
		list = append(list, strconv.Itoa(pid))
	}
	// Each descriptor has a line "aMODE" and then a line "nPATH". lsof fails if one of the processes has gone.
	out, _ := exec.Command("/usr/sbin/lsof", "-nPw", "-Fan", "-p", strings.Join(list, ",")).Output()
	previous := ""
	for line := range strings.SplitSeq(string(out), "\n") {
		if path, isName := strings.CutPrefix(line, "n"); isName && (previous == "aw" || previous == "au") {
			files[path] = false
		}
		previous = line
	}
	return files
}

// Owner returns the id of the user that a process runs as.
func Owner(pid int) (uid int, ok bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid == 0 {
		return 0, false
	}
	return int(info.Eproc.Ucred.Uid), true
}

// Locker returns zero: macOS does not say who has an flock.
func Locker(*os.File) int { return 0 }
