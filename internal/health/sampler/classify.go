package sampler

import (
	"strings"

	"hecate/internal/render/text"
)

// stateBySyscall classifies the system calls in which a thread can block.
var stateBySyscall = func() map[string]State {
	states := map[string]State{}
	for state, calls := range map[State]string{
		OnData: `read write pread64 pwrite64 readv writev preadv pwritev sendfile splice copy_file_range io_getevents
			io_uring_enter recvfrom recvmsg sendto sendmsg connect`,
		Metadata: `open openat close stat lstat fstat newfstatat statx statfs access faccessat getdents64 readlink
			readlinkat mkdir mkdirat unlink unlinkat rmdir rename renameat renameat2 ftruncate fallocate utimensat
			fchmodat fsync fdatasync sync syncfs sync_file_range msync`,
		OnLocks: "futex flock fcntl semop semtimedop",
		onChild: "wait4 waitid rt_sigsuspend",
	} {
		for call := range strings.FieldsSeq(calls) {
			states[call] = state
		}
	}
	return states
}()

// waitChannels classifies the kernel functions in which a thread can sleep. The first match wins.
var waitChannels = []struct {
	state   State
	pattern text.Pattern
}{
	{onChild, text.NewPattern(`^do_wait$|wait4|sigsuspend`)},
	{OnLocks, text.NewPattern(`futex|flock|setlk|locks_|semtimedop`)},
	{Metadata, text.NewPattern(`jbd2|commit|fsync|xlog|log_force|flush|lookup|getattr|open|writeback`)},
	{OnData, text.NewPattern(`pipe|sk_wait|sock|tcp_|unix_stream|tty_`)},
}

// classify describes a thread from its state letter in /proc and the system call in which it is blocked. If the call
// is unknown, it uses the wait channel.
func classify(letter, call, channel string) thread {
	if letter == "R" {
		return thread{state: Computing}
	}
	if letter == "T" || letter == "t" {
		return thread{state: Stopped}
	}
	uninterruptible := letter == "D"
	return thread{
		state: blockedState(call, channel, uninterruptible), call: call, channel: channel, uninterruptible: uninterruptible,
	}
}

func blockedState(call, channel string, uninterruptible bool) State {
	if state, ok := stateBySyscall[call]; ok {
		return state
	}
	for _, c := range waitChannels {
		if c.pattern().MatchString(channel) {
			return c.state
		}
	}
	if uninterruptible { // most often a page fault
		return OnData
	}
	return Asleep
}
