// Package vmtest tests hecate where namespaces cannot stand in for a machine: on a kernel of its own, with
// systemd, PAM, cgroup v2, NFS, swap, a clock that can be set, and Slurm's accounting. The tests have the build
// tag "vm", and scripts/vm-test runs them.
package vmtest
