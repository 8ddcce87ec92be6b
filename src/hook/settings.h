/* What the launcher asked for, read once: the job may clear its environment later. */
#ifndef MEMTOP_HOOK_SETTINGS_H
#define MEMTOP_HOOK_SETTINGS_H

#include <stdatomic.h>

#include "ipc/socket.h"
#include "ipc/vocabulary.h"

struct settings {
	char socket_path[SOCKET_PATH_BYTES]; /* empty when memtop did not start this process */
	unsigned features;
	unsigned depth;
	bool chooses_devices;
	uint8_t devices[DEVICE_ID_LIMIT / 8]; /* a bit for each */
	unsigned step_range_count;	      /* 0 for stacks all the time */
	struct {
		uint32_t first, last;
	} steps[MAX_STEP_RANGES];
	unsigned launch;
	pid_t loaded_pid; /* any other is a forked child */
	uint64_t loaded_ns;
};

const struct settings *settings_read(void);

static inline const struct settings *settings_get(void)
{
	extern const struct settings *_Atomic settings_if_read
		__attribute__((visibility("hidden")));
	/* Acquire pairs with settings_read(). */
	const struct settings *read = atomic_load_explicit(&settings_if_read, memory_order_acquire);

	return __builtin_expect(read != NULL, 1) ? read : settings_read();
}

/* A variable's value if it is a whole number from 0 to most, else fallback. */
long settings_number(const char *name, long most, long fallback);

#endif
