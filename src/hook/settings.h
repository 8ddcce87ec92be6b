/* What the launcher asked for, read once: the job may clear its environment later. */
#ifndef MEMTOP_HOOK_SETTINGS_H
#define MEMTOP_HOOK_SETTINGS_H

#include "ipc/socket.h"

struct settings {
	char socket_path[SOCKET_PATH_BYTES]; /* empty when memtop did not start this process */
	unsigned features;
	unsigned depth;
	pid_t loaded_pid; /* any other is a forked child */
	uint64_t loaded_ns;
};

const struct settings *settings_get(void);

/* A variable's value if it is a whole number from 0 to most, else fallback. */
long settings_number(const char *name, long most, long fallback);

#endif
