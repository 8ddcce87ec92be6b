/* The caching allocator's mstx events, sent under the same conditions as torch_npu's. */
#ifndef SIMNPU_REPORT_H
#define SIMNPU_REPORT_H

#include <stdint.h>

/* Call with the device's lock held, as torch_npu does. reserved_bytes is the device's total. */
void report_alloc(int device, const void *ptr, uint64_t size, uint64_t reserved_bytes);
void report_free(int device, const void *ptr, uint64_t reserved_bytes);

#endif
