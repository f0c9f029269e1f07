package cgroup

import "syscall"

// Receive is never called: macOS has no cgroups.
func (*Group) Receive(*syscall.SysProcAttr) {}
