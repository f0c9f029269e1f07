package cgroup

import "syscall"

// Attach is never called: macOS has no cgroups.
func (*Group) Attach(*syscall.SysProcAttr) {}
