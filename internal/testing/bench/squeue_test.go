//go:build linux

package bench

import "testing"

func BenchmarkSqueue(b *testing.B) {
	desk, peer := newPair(b)
	desk.Slurm("", peer)
	desk.Run("hecate slurm-commands slurm; for sbatch in slurm/sbatch sbatch; do " +
		"seq 1000 | xargs -I{} $sbatch -Q -H -D /srv --wrap true || exit; done")
	reportRatio(b, "slurm", medianTimes(b, desk, 10, 200, "", "slurm/squeue -j 500", "squeue -j 500"))
}
