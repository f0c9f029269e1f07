package cgroup

import "syscall"

// Attach sets attr so that a process started with it begins in the group.
func (g *Group) Attach(attr *syscall.SysProcAttr) {
	attr.UseCgroupFD, attr.CgroupFD = true, int(g.dir.Fd())
}
