/* What of a job is watched. It is the same for all of its processes. */
#ifndef MEMTOP_COLLECTOR_COVERAGE_H
#define MEMTOP_COLLECTOR_COVERAGE_H

#include "ipc/socket.h"
#include "ipc/vocabulary.h"

struct step_range {
	uint32_t first, last;
};

struct coverage {
	uint32_t features, depth;
	uint32_t device_count; /* 0 for every device */
	uint32_t range_count;  /* 0 for every step */
	uint8_t devices[DEVICE_KIND_COUNT * DEVICE_INDEX_LIMIT / 8];
	struct step_range steps[MAX_STEP_RANGES]; /* rising, and apart */
};

void coverage_add_device(struct coverage *coverage, unsigned device);
bool coverage_has_device(const struct coverage *coverage, unsigned device);

/* False if there is no room. */
bool coverage_add_steps(struct coverage *coverage, struct step_range range);

/* Whether one of the steps from 1 to last is listed. */
bool coverage_has_step_up_to(const struct coverage *coverage, uint32_t last);

/* "NAME=VALUE" for the hook, or "NAME" alone if it is to be unset. To be freed. */
char *coverage_devices_variable(const struct coverage *coverage);
char *coverage_steps_variable(const struct coverage *coverage);

#endif
