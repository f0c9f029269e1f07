// Package e2e holds the tests that run the real program on the hosts of a private LAN, with real sshd, tmux and
// multicast.
//
// Most tests have a host named "desk", where the user types commands and the coordinator runs, and a "peer" that runs
// the jobs. Each test starts with empty state, so its jobs are numbered from 1. The hosts are made in main_test.go, and
// the assertions are in expect_test.go.
package e2e
