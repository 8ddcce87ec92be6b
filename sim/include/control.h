/* What the simulated driver has and a real one lacks: its books, and ways to make it misbehave. */
#ifndef SIMNPU_CONTROL_H
#define SIMNPU_CONTROL_H

#include <stdint.h>

#include "hal.h"

#define SIMNPU_MAX_DEVICES 64
#define SIMNPU_HOST 65 /* pinned host memory, wherever a logical device is asked for */
#define SIMNPU_MANAGED \
	66 /* likewise SVM and UVM: addresses, with no pages until they are touched */
#define SIMNPU_PLACE_COUNT 67
#define SIMNPU_ALWAYS (-1)

struct simnpu_driver_counters {
	uint64_t live, peak;		/* bytes as requested */
	uint64_t charged, peak_charged; /* the same, rounded up to pages */
	uint64_t allocs, frees;		/* blocks and handles that took or returned memory */
	uint64_t failures;		/* out-of-memory results */
	uint64_t hidden;		/* taken by this process without a driver call */
	uint64_t others;		/* held by other processes, under SIMNPU_STATE */
	uint64_t free, capacity;	/* capacity = charged + hidden + others + free */
	uint64_t imported;		/* behind this process's imported handles; not in live */
	uint64_t registered;		/* by halHostRegister, on the host; not in live */
	uint64_t module_live[HAL_MODULE_COUNT];
};

struct simnpu_holder {
	int host_pid;
	uint64_t bytes;
};

enum simnpu_fault {
	SIMNPU_FAULT_ALLOC,	 /* halMemAlloc and halMemCreate are out of memory */
	SIMNPU_FAULT_HUGE_PAGES, /* the same, but only for huge and giant pages */
	SIMNPU_FAULT_FREE,	 /* the rest fail and change nothing */
	SIMNPU_FAULT_RELEASE,
	SIMNPU_FAULT_MAP,
	SIMNPU_FAULT_UNMAP,
	SIMNPU_FAULT_GET_INFO,
	SIMNPU_FAULT_COUNT,
};

#pragma GCC visibility push(default)

/* The next `times` such calls fail, on any thread. 0 cancels; SIMNPU_ALWAYS lasts until then. */
void simnpu_fail(enum simnpu_fault fault, int times);

/* Takes device memory, or gives it back if negative, unseen by any hook. Returns a driver error. */
int simnpu_hide(uint32_t device, int64_t bytes);

/* Returns a driver error. */
int simnpu_driver_counters(uint32_t device, struct simnpu_driver_counters *out);

/* The processes that hold memory on a device. Returns how many were written. */
size_t simnpu_holders(uint32_t device, struct simnpu_holder *holders, size_t room);

/* NULL for an id that has no name. */
const char *simnpu_module_name(uint32_t module);

#pragma GCC visibility pop

#endif
