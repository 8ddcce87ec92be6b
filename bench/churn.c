/*
 * A job that never stops doing one thing, with a steady live set: `churn KIND COUNT`. It keeps to a
 * rate that one collector can follow, since lost events would make the run smaller than it claims.
 */
#include <memtop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../sim/include/simnpu.h"

#define LIVE_BLOCKS 10000
#define DISTINCT_SIZES 5000
#define MIB (1u << 20)

static void *live[LIVE_BLOCKS];

static void must(int err)
{
	if (!err)
		return;
	fprintf(stderr, "churn: a call failed with %d\n", err);
	exit(1);
}

static void replace_block(uint64_t turn)
{
	uint64_t mixed = turn * 0x9e3779b97f4a7c15 >> 32;

	must(npu_caching_free(live[turn % LIVE_BLOCKS]));
	must(npu_caching_malloc(&live[turn % LIVE_BLOCKS], 512 * (1 + mixed % DISTINCT_SIZES), 0));
}

static void take_step(uint64_t turn)
{
	char name[32];
	uint64_t span;

	snprintf(name, sizeof(name), "request %llu", (unsigned long long)turn);
	memtop_step();
	span = memtop_span_begin(name);
	replace_block(turn);
	memtop_mark(name);
	memtop_span_end(span);
}

static void run_child(uint64_t turn)
{
	pid_t child = fork();
	void *block;

	if (child == 0)
		_exit(halMemAlloc(&block, 4096 + turn, 0x2100000000904400));
	must(child < 0 || waitpid(child, NULL, 0) != child);
}

/* The runtime falls back from huge pages to normal ones. */
static void recover(uint64_t turn)
{
	void *block;

	simnpu_fail(SIMNPU_FAULT_HUGE_PAGES, 1);
	must(aclrtMalloc(&block, (size_t)(2 + turn % 64) * MIB, 0));
	must(aclrtFree(block));
}

static const struct kind {
	const char *name;
	void (*take_turn)(uint64_t turn);
	unsigned counts_as, turns_a_second;
} kinds[] = {
	{ "events", replace_block, 2, 250000 },
	{ "steps", take_step, 1, 20000 },
	{ "processes", run_child, 1, 200 },
	{ "ooms", recover, 1, 2000 },
};

static void keep_pace(const struct timespec *start, uint64_t turn, unsigned turns_a_second)
{
	uint64_t due_ns = start->tv_nsec + turn * 1000000000 / turns_a_second;
	struct timespec due = { start->tv_sec + (time_t)(due_ns / 1000000000),
				(long)(due_ns % 1000000000) };

	if (turn % (turns_a_second / 100) == 0)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
		uint64_t turns = strtoull(argv[2], NULL, 10) / kinds[i].counts_as;
		struct timespec start;

		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		for (uint64_t turn = 0; turn < LIVE_BLOCKS; turn++)
			replace_block(turn);
		clock_gettime(CLOCK_MONOTONIC, &start);
		for (uint64_t turn = 0; turn < turns; turn++) {
			kinds[i].take_turn(turn);
			keep_pace(&start, turn, kinds[i].turns_a_second);
		}
		/* Stays alive to be measured. */
		return puts("done") < 0 || fflush(stdout) != 0 || getchar() != EOF;
	}
	fprintf(stderr, "usage: churn events|steps|processes|ooms COUNT\n");
	return 2;
}
