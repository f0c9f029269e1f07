package keeper

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/proc"
)

// Inspect returns what an attempt's tree has used so far, and its process ids, with the keeper's first. The memory is
// a sum of resident sizes, which is quick to read but too high. The keeper's Event has the accurate figure.
func Inspect(started Started) (usage Usage, pids []int) {
	for _, member := range withEscaped(proc.Tree(started.Keeper), started.Escaped) {
		pids = append(pids, member.PID)
		usage.CPU += member.Reaped
		if member.PID != started.Keeper {
			usage.CPU += member.CPU
			usage.Memory += member.RSS
		}
	}
	usage.CPU = max(0, usage.CPU-started.Before)
	return usage, pids
}

// withEscaped adds the processes that have an entry in their environment. An empty entry adds none.
func withEscaped(members []proc.Process, entry string) []proc.Process {
	if entry == "" {
		return members
	}
	for _, p := range proc.Carrying(entry) {
		if !slices.ContainsFunc(members, func(member proc.Process) bool { return member.PID == p.PID }) {
			members = append(members, p)
		}
	}
	return members
}

func usageOf(who int) Usage {
	var usage unix.Rusage
	_ = unix.Getrusage(who, &usage) // cannot fail with these arguments
	return Usage{
		CPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), Memory: usage.Maxrss * proc.RSSUnit,
		Read: usage.Inblock * proc.BlockUnit, Written: usage.Oublock * proc.BlockUnit,
	}
}
