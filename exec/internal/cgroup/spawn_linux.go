package cgroup

import "syscall"

// Receive makes the process that attr starts begin in the group.
func (g *Group) Receive(attr *syscall.SysProcAttr) {
	attr.UseCgroupFD, attr.CgroupFD = true, int(g.dir.Fd())
}
