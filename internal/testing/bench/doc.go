// Package bench measures hecate beside other tools, in one run, on a private LAN:
//
//	go test ./internal/testing/bench -bench . -benchtime 1x -timeout 1h
//
// Each benchmark reports hecate's figure, the other tool's and their ratio. They need
// everything that internal/testing/testnet needs, and hyperfine, rsync, task-spooler, btop, VDE and Nomad.
package bench
