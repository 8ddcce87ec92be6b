/* A job's main loop, acted out: weights, a pass through the layers, and one site of interest. */
#ifndef MEMTOP_TESTS_LOOP_H
#define MEMTOP_TESTS_LOOP_H

#include "../unit/job.h"

#include "analysis/leaks.h"

#define SUSPECT_LINE 88

enum allocator {
	ALLOCATOR_SEGMENTS,
	ALLOCATOR_EXPANDABLE,
	ALLOCATOR_DRIVER, /* no pool at all */
	ALLOCATOR_COUNT,
};

struct acted_block {
	uint64_t addr;
	int64_t size;
};

struct pile {
	VEC(struct acted_block) blocks; /* oldest first */
};

struct loop {
	uint64_t seed;
	enum allocator allocator;
	bool marks_steps;
	int rounds, layers;
	uint64_t round_ns;
	int noise; /* in percent, of a round's length and of its batch */

	int round; /* from 0 */
	uint64_t next_addr;
	uint32_t weights, activations, suspect; /* stacks */
	struct pile pile, other_pile; /* for the site of interest; freed in the teardown */
};

extern struct loop loop;

/* Restarts the job, with settings drawn from the seed that the caller may then change. */
void loop_draw(uint64_t seed);

/* Runs so many more rounds, calling act, which may be NULL, in each. */
void loop_run(int rounds, void (*act)(void));

/* Frees what the piles hold, and ends the process. */
void loop_tear_down(void);

int64_t loop_between(int64_t low, int64_t high);
void loop_keep(struct pile *pile, uint32_t stack, int64_t size);
void loop_drop(struct pile *pile, size_t index);
void loop_drop_all(struct pile *pile);

/* Good until the next call. */
const struct leaks *loop_leaks(const struct model *model, const struct moment *moment);
uint32_t loop_line_of(const struct model *model, const struct leak *leak);

int loop_teardown(void **state);
#define loop_test(name) cmocka_unit_test_setup_teardown(name, job_setup, loop_teardown)

#endif
