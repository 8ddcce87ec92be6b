/*
 * What the simulated CUDA driver has and a real one lacks: its books. A card is a device in the
 * order of the bus, as NVML counts them, whatever a process is allowed to see.
 */
#ifndef SIMGPU_H
#define SIMGPU_H

#include <stdint.h>

#include "../../include/control.h"

#define SIMGPU_MAX_CARDS SIMNPU_MAX_DEVICES
#define SIMGPU_HOST SIMNPU_HOST	      /* pinned host memory, wherever a card is asked for */
#define SIMGPU_MANAGED SIMNPU_MANAGED /* likewise managed memory, which is never touched */

struct simgpu_counters {
	uint64_t live, peak;		   /* bytes as requested, stream-ordered ones too */
	uint64_t allocs, frees, failures;  /* failures are out-of-memory results */
	uint64_t charged;		   /* pages behind `live`, and the pools' cache */
	uint64_t pool_used, pool_reserved; /* stream-ordered pools' part of live and of charged */
	uint64_t context;		   /* taken by contexts and kernels, with no allocation */
	uint64_t others;		   /* held by other processes, under SIMGPU_STATE */
	uint64_t free, capacity;	   /* capacity = charged + context + others + free */
	uint64_t firmware;		   /* what NVML's total has beyond the capacity */
	uint64_t imported, registered;	   /* not in live; the second is on the host */
	uint64_t launches;
	uint64_t graph_reserved; /* graphs' part of charged */
};

#pragma GCC visibility push(default)

/* None of these needs cuInit(). */
unsigned simgpu_card_count(void);

/* The cards that the process's cgroup lets it reach: all, or only SIMGPU_CONFINED. Returns how
 * many. */
unsigned simgpu_reachable(unsigned *first);

void simgpu_uuid(unsigned card, unsigned char uuid[16]);

/* As "GPU-", or "MIG-", and five groups of digits. */
void simgpu_uuid_text(unsigned card, char text[41]);
void simgpu_bus_id(unsigned card, char *text, size_t room);

/* Returns a driver error. */
int simgpu_counters(unsigned card, struct simgpu_counters *out);

/* The processes that hold memory on a card. Returns how many were written. */
size_t simgpu_holders(unsigned card, struct simnpu_holder *holders, size_t room);

/* Grows this process's context, as loading kernels does, or shrinks it. Returns a driver error. */
int simgpu_grow_context(unsigned card, int64_t bytes);

/* The next `times` allocations on a card are out of memory, on any thread. */
void simgpu_fail(unsigned times);

#pragma GCC visibility pop

#endif
