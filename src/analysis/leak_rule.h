/* Whether one site's low-water mark, in one process, is rising steadily. For leaks.c. */
#ifndef MEMTOP_ANALYSIS_LEAK_RULE_H
#define MEMTOP_ANALYSIS_LEAK_RULE_H

#include "model/moment.h"

#define MIN_STEPS 6
#define LONG_STEP_NS (60 * SECOND) /* a shorter rise within a few steps is the step's own */

/* One of the site's tallies. */
struct flight {
	const struct ascent *ascent;
	const struct stair *stairs;
};

struct rise {
	uint64_t since_ns, until_ns;
	uint32_t steps; /* 0 if it was not measured in steps */
	int64_t gained;
	double bytes_per_step, bytes_per_s;
	size_t steepest;  /* the index of the flight that gained most */
	bool is_in_loop;  /* meanwhile its process went on freeing and allocating */
	bool is_regrown;  /* its blocks get larger, not more, as torch.cat() makes them */
	bool is_familiar; /* the site has given back a rise much like it */
};

/* The longest steady rise that is still going on at now_ns, if there is one. count is not 0. */
bool rise_find(struct rise *rise, const struct flight *flights, size_t count, uint64_t now_ns);

#endif
