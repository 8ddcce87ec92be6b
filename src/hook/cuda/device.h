/* From the numbers that CUDA gives one process's devices to ids that all ranks agree on. */
#ifndef MEMTOP_HOOK_CUDA_DEVICE_H
#define MEMTOP_HOOK_CUDA_DEVICE_H

#include "hook/driver.h"

#define CUDA_MAX_ORDINALS 64

/* DEVICE_UNKNOWN if the driver is not initialised, or has no such device. Both keep errno. */
uint16_t cuda_device_of_ordinal(int ordinal);
uint16_t cuda_current_device(void);

/* As driver_sample(), if the calling thread's context is on that device: no other can be asked. */
void cuda_sample(uint16_t device, enum sample_reason reason);

/* Whether this is a forked child, whose pools are copies of its parent's. A system call. */
bool cuda_is_inherited(void);

/* Whether exit() has begun, in which the runtime takes its contexts down. */
bool cuda_is_exiting(void);

#endif
