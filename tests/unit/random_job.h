/*
 * Acts out a random but possible job: three processes of three threads, on two NPUs and the host.
 * It keeps plain lists of what it holds, and so knows each figure without the model's help.
 */
#ifndef MEMTOP_TESTS_RANDOM_JOB_H
#define MEMTOP_TESTS_RANDOM_JOB_H

#include "job.h"

#define RANDOM_DEVICES 3
#define RANDOM_LINES 6 /* stacks 1 to 6. Each OOM has a later one to itself. */
#define RANDOM_MAX_OOMS 200

extern const uint16_t random_devices[RANDOM_DEVICES];

struct true_figures {
	int64_t live[SOURCE_COUNT], reserved, in_pools, hccl, asleep;
	int64_t by_line[RANDOM_LINES + 1]; /* the pools' live bytes */
};

struct true_history {
	int64_t peak, peak_live[SOURCE_COUNT], allocs[SOURCE_COUNT], frees[SOURCE_COUNT];
	struct true_figures at_peak;
};

struct true_oom {
	int64_t requested, failures;
	bool recovered;
	struct true_figures before;
};

struct random_truth {
	struct true_history devices[RANDOM_DEVICES];
	struct true_oom ooms[RANDOM_MAX_OOMS];
	size_t oom_count;
	uint32_t processes; /* that have started */
};

extern struct random_truth truth;

/* The model must be new. */
void random_job_start(uint64_t seed);

/* One whole action by one thread: a tensor and all the driver calls for it, say. */
void random_job_act(void);

void random_job_end(void);

/* Counted afresh from the lists. */
struct true_figures random_job_figures(uint16_t device);

#endif
