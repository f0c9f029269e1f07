// Package vmtest tests hecate in a virtual machine. It covers what namespaces cannot provide: systemd, PAM,
// cgroup v2, NFS, swap, a clock that can be set, and Slurm's accounting.
//
// The tests have the build tag "vm". Run them with scripts/vm-test.
package vmtest
