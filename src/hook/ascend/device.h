/* Questions about an Ascend device that the job's own libraries answer. */
#ifndef MEMTOP_HOOK_ASCEND_DEVICE_H
#define MEMTOP_HOOK_ASCEND_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the job runs on the chip's own processor, as on a board with no separate host. */
bool ascend_runs_on_device(void);

/* A device_query_fn. */
bool ascend_query_memory(unsigned index, uint64_t *capacity, uint64_t *free_bytes);

/* Pools speak of user ids, the driver of logical ones. DEVICE_UNKNOWN if there is no such id. */
uint16_t ascend_device_of_user_id(uint32_t user_id);

#endif
