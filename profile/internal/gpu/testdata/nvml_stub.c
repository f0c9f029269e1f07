// A stand-in for libnvidia-ml.so.1, with two cards. The second supports almost nothing.
//   -DOLD_DRIVER  leaves out the symbols that only some drivers have
//   -DINIT=N      makes nvmlInit return N
//   -DHANG        makes one call never return
//   -DCRASH       makes one call end the process
//   -DMIG         puts both cards in MIG mode, and gives the second two instances
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef INIT
#define INIT 0
#endif
enum { OK = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7 };
typedef struct { unsigned long long total, free, used; } memory;
typedef struct { unsigned gpu, memory; } utilisation;
typedef struct { unsigned pid; unsigned long long used; unsigned instance, compute; } process;

// The last two are MIG instances.
static int cards[4] = {0, 1, 2, 3};

int nvmlInit_v2(void) { return INIT; }
int nvmlShutdown(void) { return OK; }
const char *nvmlErrorString(int code) { return "stub"; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 2, OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, int **card) { return *card = &cards[i], OK; }
int nvmlDeviceGetUUID(int *card, char *out, unsigned size) { return snprintf(out, size, "%s-%d", *card < 2 ? "GPU" : "MIG", *card), OK; }
int nvmlDeviceGetName(int *card, char *out, unsigned size) { return snprintf(out, size, "NVIDIA GeForce RTX 3080"), OK; }

int nvmlDeviceGetMemoryInfo(int *card, memory *out) {
	if (*card == 1) return NOT_SUPPORTED;
	return *out = (memory){10ULL << 30, 9ULL << 30, 1ULL << 30}, OK;
}

int nvmlDeviceGetUtilizationRates(int *card, utilisation *out) {
#ifdef HANG
	for (;;) pause();
#endif
#ifdef CRASH
	_exit(127);
#endif
	if (*card) return NOT_SUPPORTED;
	return out->gpu = 97, OK;
}

#ifdef MIG
int nvmlDeviceGetMigMode(int *card, unsigned *current, unsigned *pending) { return *current = *pending = 1, OK; }
int nvmlDeviceGetMaxMigDeviceCount(int *card, unsigned *count) { return *count = 7, OK; }

int nvmlDeviceGetMigDeviceHandleByIndex(int *card, unsigned i, int **instance) {
	if (*card != 1 || (i != 0 && i != 4)) return NOT_FOUND;
	return *instance = &cards[i ? 3 : 2], OK;
}
#endif

#ifndef OLD_DRIVER
int nvmlDeviceGetTotalEccErrors(int *card, int kind, int since, unsigned long long *out) { return *card ? NOT_SUPPORTED : (*out = 2, OK); }
int nvmlDeviceGetTemperature(int *card, int sensor, unsigned *out) { return *card ? NOT_SUPPORTED : (*out = 71, OK); }
int nvmlDeviceGetCurrentClocksThrottleReasons(int *card, unsigned long long *out) { return *card ? NOT_SUPPORTED : (*out = 0x20, OK); }

int nvmlDeviceGetComputeRunningProcesses_v3(int *card, unsigned *count, process *out) {
	if (*card) return *count = 0, OK;
	if (*count < 2) return *count = 2, TOO_SMALL;
	out[0] = (process){4194305, 1ULL << 20};
	out[1] = (process){4194306, UINT64_MAX};
	return *count = 2, OK;
}
#endif
