/* What the calls in other files need from the bookkeeping of handles and mappings. */
#ifndef SIMNPU_HANDLES_H
#define SIMNPU_HANDLES_H

#include <stdbool.h>

#include "../include/hal.h"

/* Set while this thread is in halMemUnmap, whose own Release no ordered fault is meant for. */
extern _Thread_local bool handles_unmapping;

/* Removes the mapping and its reference. The caller holds another. Returns a driver error. */
int handles_unmap(void *ptr);

/* Both return a driver error. */
int handles_export(struct drv_mem_handle *handle, uint64_t *share);
int handles_import(uint64_t share, uint32_t device, struct drv_mem_handle **out);

#endif
