//go:build linux

package bench

const roleVariable = "HECATE_BENCH_ROLE"

func playRole() {}
