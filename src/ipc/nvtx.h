/* NVTX's clients report to the one library that a variable names. */
#ifndef MEMTOP_IPC_NVTX_H
#define MEMTOP_IPC_NVTX_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/wire.h"

#define ENV_NVTX "NVTX_INJECTION64_PATH"

/* Whether another tool than memtop has it. The names of both builds of the hook end so. */
static inline bool nvtx_is_taken(void)
{
	const char *path = getenv(ENV_NVTX);

	return path && *path && !strstr(path, HOOK_FILE);
}

#endif
