package sampler

import (
	"cmp"
	"runtime"

	"golang.org/x/sys/unix"
)

// syscallName returns the name of a system call in which a thread can block, or "".
func syscallName(number int) string {
	return cmp.Or(commonSyscalls[number], archSyscalls[runtime.GOARCH][number])
}

// commonSyscalls names the system calls that every architecture has.
var commonSyscalls = map[int]string{
	// Data
	unix.SYS_READ: "read", unix.SYS_WRITE: "write", unix.SYS_PREAD64: "pread64", unix.SYS_PWRITE64: "pwrite64",
	unix.SYS_READV: "readv", unix.SYS_WRITEV: "writev", unix.SYS_PREADV: "preadv", unix.SYS_PWRITEV: "pwritev",
	unix.SYS_SENDFILE: "sendfile", unix.SYS_SPLICE: "splice", unix.SYS_COPY_FILE_RANGE: "copy_file_range",
	unix.SYS_IO_GETEVENTS: "io_getevents", unix.SYS_IO_URING_ENTER: "io_uring_enter", unix.SYS_CONNECT: "connect",
	unix.SYS_RECVFROM: "recvfrom", unix.SYS_RECVMSG: "recvmsg", unix.SYS_SENDTO: "sendto", unix.SYS_SENDMSG: "sendmsg",

	// Metadata
	unix.SYS_OPENAT: "openat", unix.SYS_CLOSE: "close", unix.SYS_FSTAT: "fstat", unix.SYS_STATX: "statx",
	unix.SYS_STATFS: "statfs", unix.SYS_FACCESSAT: "faccessat", unix.SYS_GETDENTS64: "getdents64",
	unix.SYS_READLINKAT: "readlinkat", unix.SYS_MKDIRAT: "mkdirat", unix.SYS_UNLINKAT: "unlinkat",
	unix.SYS_RENAMEAT2: "renameat2", unix.SYS_FTRUNCATE: "ftruncate", unix.SYS_FALLOCATE: "fallocate",
	unix.SYS_UTIMENSAT: "utimensat", unix.SYS_FCHMODAT: "fchmodat", unix.SYS_FSYNC: "fsync",
	unix.SYS_FDATASYNC: "fdatasync", unix.SYS_SYNC: "sync", unix.SYS_SYNCFS: "syncfs", unix.SYS_MSYNC: "msync",

	// Locks
	unix.SYS_FUTEX: "futex", unix.SYS_FLOCK: "flock", unix.SYS_FCNTL: "fcntl",

	// Children
	unix.SYS_WAIT4: "wait4", unix.SYS_WAITID: "waitid", unix.SYS_RT_SIGSUSPEND: "rt_sigsuspend",

	// Timers and events
	unix.SYS_NANOSLEEP: "nanosleep", unix.SYS_CLOCK_NANOSLEEP: "clock_nanosleep", unix.SYS_PPOLL: "ppoll",
	unix.SYS_PSELECT6: "pselect6", unix.SYS_EPOLL_PWAIT: "epoll_pwait", unix.SYS_ACCEPT4: "accept4",
}

// archSyscalls names the remaining system calls, by architecture. The numbers are part of the kernel's ABI.
var archSyscalls = map[string]map[int]string{
	"amd64": {
		2: "open", 4: "stat", 6: "lstat", 7: "poll", 21: "access", 23: "select", 65: "semop", 82: "rename",
		83: "mkdir", 84: "rmdir", 87: "unlink", 89: "readlink", 220: "semtimedop", 232: "epoll_wait",
		262: "newfstatat", 264: "renameat", 277: "sync_file_range",
	},
	"arm64": {38: "renameat", 79: "newfstatat", 84: "sync_file_range", 192: "semtimedop", 193: "semop"},
}
