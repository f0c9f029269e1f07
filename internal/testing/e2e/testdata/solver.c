// solver STEPS [FAILING] computes for 20 ms in each step, and then sums over all ranks. The rank FAILING exits in its first.
// A rank whose node has a pipe ~/input reads a byte from it in each step.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
	int rank, size, sum = 0;
	char path[4096], byte;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	printf("rank %d of %d on %s\n", rank, size, getenv("HECATE_NODE"));
	fflush(stdout);
	snprintf(path, sizeof path, "%s/input", getenv("HOME"));
	for (int step = 0, input = -1; step < atoi(argv[1]); step++) {
		if (argc > 2 && rank == atoi(argv[2])) exit(3);
		if (input < 0) input = open(path, O_RDONLY);
		if (input >= 0 && read(input, &byte, 1) < 1) input = -1;
		for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 50;)
			for (volatile int i = 0; i < 200000; i++) {}
		MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	}
	if (rank == 0) printf("sum %d\n", sum);
	// Over TCP, MPICH 4.0 often hangs in MPI_Finalize if one rank enters it while another still reads messages.
	MPI_Barrier(MPI_COMM_WORLD);
	usleep(200000);
	return MPI_Finalize();
}
