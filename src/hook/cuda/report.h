/*
 * What the watchers of allocations share. A free is reported before it happens and an allocation
 * after, so that another thread's reuse of an address never overtakes it.
 */
#ifndef MEMTOP_HOOK_CUDA_REPORT_H
#define MEMTOP_HOOK_CUDA_REPORT_H

#include "hook/cuda/device.h"

/* Describes memory of that kind, which is the current context's. */
struct wire_event cuda_describe(enum space space, uint64_t size);

/* Ends a call that driver_call_begin() began, and returns its status. addr is read on success. */
int cuda_finish_allocation(struct wire_event *event, const void *addr, int status);

/* For a request that the driver has refused. */
void cuda_report_failure(struct wire_event *event);

/* False as driver_call_begin(). Otherwise it is reported, and must be finished. */
bool cuda_begin_giving_back(enum wire_type type, uint64_t addr, uint64_t size);
int cuda_finish_giving_back(int status);

#endif
