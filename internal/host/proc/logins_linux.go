package proc

import (
	"os/user"
	"strconv"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Logins lists the users who have a process on a terminal. On the console, that leaves out the system's own accounts, which
// show the prompt for a login.
func Logins() (users []string) {
	const firstPerson, firstPTY, lastPTY = 1000, 136, 143
	procs, _ := procfs.AllProcs()
	for _, p := range procs {
		stat, err := p.Stat()
		if err != nil || stat.TTY == 0 || stat.State == "Z" {
			continue
		}
		status, err := p.NewStatus()
		device := unix.Major(uint64(stat.TTY))
		if err != nil || status.UIDs[0] < firstPerson && (device < firstPTY || device > lastPTY) {
			continue
		}
		name := strconv.FormatUint(status.UIDs[0], 10)
		if account, err := user.LookupId(name); err == nil {
			name = account.Username
		}
		users = append(users, name)
	}
	return users
}
