// The reference for the compute and memory benchmarks, as plain C.
// usage: reference fma THREADS | reference triad THREADS BYTES
// It prints the median of its rounds, in GFLOPS or GB/s.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Twelve independent sums, in the widest vectors that the machine has.
#if defined(__AVX512F__)
#define WIDTH 8
#elif defined(__AVX__)
#define WIDTH 4
#else
#define WIDTH 2
#endif
enum { SUMS = 12, STEPS = 4000000, ROUNDS = 9 };
typedef double vector __attribute__((vector_size(8 * WIDTH)));

static volatile double factor = 0.999999, sink;

static double fma_round(int threads) {
	double begin = omp_get_wtime();
#pragma omp parallel num_threads(threads)
	{
		vector sum[SUMS], x = factor - (vector){0}, y = x / 1000;
		for (int i = 0; i < SUMS; i++) sum[i] = x * i;
		for (long step = 0; step < STEPS; step++)
			for (int i = 0; i < SUMS; i++) sum[i] = sum[i] * x + y;
		for (int i = 1; i < SUMS; i++) sum[0] += sum[i];
		for (int i = 0; i < WIDTH; i++) sink = sum[0][i];
	}
	return 2.0 * WIDTH * SUMS * STEPS * threads / (omp_get_wtime() - begin) / 1e9;
}

static double triad_round(int threads, long n, double *restrict a, double *restrict b, double *restrict c) {
	double begin = omp_get_wtime();
#pragma omp parallel for num_threads(threads) schedule(static)
	for (long i = 0; i < n; i++) a[i] = b[i] + 3 * c[i];
	return 24.0 * n / (omp_get_wtime() - begin) / 1e9;
}

static int rising(const void *a, const void *b) {
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
	int threads = atoi(argv[2]), fma = strcmp(argv[1], "fma") == 0;
	long n = argc > 3 ? atol(argv[3]) / 24 : 1;
	double rounds[ROUNDS], *a = malloc(8 * n), *b = malloc(8 * n), *c = malloc(8 * n);
#pragma omp parallel for num_threads(threads) schedule(static)
	for (long i = 0; i < n; i++) a[i] = b[i] = c[i] = 1;
	for (int r = 0; r < ROUNDS; r++) rounds[r] = fma ? fma_round(threads) : triad_round(threads, n, a, b, c);
	qsort(rounds, ROUNDS, sizeof *rounds, rising);
	printf("%f", rounds[ROUNDS / 2]);
	return a[n / 2] < 0;
}
