// Package bench measures hecate beside its peers, in one run, on a private LAN:
//
//	go test ./internal/testing/bench -bench . -benchtime 1x -timeout 1h
//
// Each benchmark reports hecate's figure, its peer's and their ratio. It needs
// what internal/testing/testnet does, and hyperfine, rsync, task-spooler, btop and VDE.
package bench
