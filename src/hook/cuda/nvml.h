/* NVML's numbers for the cards, which do not depend on what a process is allowed to see. */
#ifndef MEMTOP_HOOK_CUDA_NVML_H
#define MEMTOP_HOOK_CUDA_NVML_H

#include "hook/cuda/abi.h"

/*
 * Sets the device index of each card or slice that NVML knows, and leaves the others. It loads
 * NVML, and shuts it down again.
 */
void nvml_number(const struct cuda_uuid *uuids, unsigned *indexes, int count);

#endif
