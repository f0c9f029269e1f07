// Package e2e holds the tests that run the real program on the hosts of a
// private LAN, with real sshd, tmux and multicast.
package e2e
