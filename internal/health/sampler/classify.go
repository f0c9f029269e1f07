package sampler

import (
	"strings"

	"hecate/internal/render/text"
)

// callStates sorts the system calls that a thread may be blocked in.
var callStates = func() map[string]State {
	states := map[string]State{}
	for state, calls := range map[State]string{
		OnData: "read write pread64 pwrite64 readv writev preadv pwritev sendfile splice copy_file_range io_getevents io_uring_enter " +
			"recvfrom recvmsg sendto sendmsg connect",
		Metadata: "open openat close stat lstat fstat newfstatat statx statfs access faccessat getdents64 readlink readlinkat mkdir mkdirat unlink unlinkat " +
			"rmdir rename renameat renameat2 ftruncate fallocate utimensat fchmodat fsync fdatasync sync syncfs sync_file_range msync",
		OnLocks:  "futex flock fcntl semop semtimedop",
		parental: "wait4 waitid rt_sigsuspend",
	} {
		for call := range strings.FieldsSeq(calls) {
			states[call] = state
		}
	}
	return states
}()

// channels sorts the kernel functions that a thread may sleep in. The first that matches wins.
var channels = []struct {
	state   State
	pattern text.Pattern
}{
	{parental, text.NewPattern(`^do_wait$|wait4|sigsuspend`)},
	{OnLocks, text.NewPattern(`futex|flock|setlk|locks_|semtimedop`)},
	{Metadata, text.NewPattern(`jbd2|commit|fsync|xlog|log_force|flush|lookup|getattr|open|writeback`)},
	{OnData, text.NewPattern(`pipe|sk_wait|sock|tcp_|unix_stream|tty_`)},
}

// classify says what a thread is doing, given its state's letter, and the system call
// that it is blocked in or, where that may not be read, its wait channel.
func classify(letter, call, channel string) thread {
	t := thread{state: Asleep, call: call, held: letter == "D"}
	if letter == "R" {
		return thread{state: Computing}
	} else if state, known := callStates[call]; known {
		t.state = state
		return t
	}
	for _, c := range channels {
		if c.pattern().MatchString(channel) {
			t.state = c.state
			return t
		}
	}
	if t.held { // a page fault, most often
		t.state = OnData
	}
	return t
}
