// Package testnet builds a private LAN of small hosts for a test, out of Linux
// namespaces. Each host has its own address, hostname, processes, home and /tmp,
// and a real sshd. No packet leaves the machine, and everything ends with the
// test's process, however that ends.
//
// It needs root, iproute2, util-linux and OpenSSH. The hosts share the machine's
// cores, so one host's job is foreign load on the others.
package testnet
