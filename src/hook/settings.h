/* What the launcher asked for, read once: the job may clear its environment later. */
#ifndef MEMTOP_HOOK_SETTINGS_H
#define MEMTOP_HOOK_SETTINGS_H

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

const struct settings *settings_get(void);

/* A variable's value if it is a whole number from 0 to most, else fallback. */
long settings_number(const char *name, long most, long fallback);

#endif
