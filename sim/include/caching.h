/*
 * A caching allocator that behaves as torch_npu's does (libnpu_caching.so). Thread-safe.
 * Device ids are user ids; results are ACL error numbers.
 */
#ifndef SIMNPU_CACHING_H
#define SIMNPU_CACHING_H

#include <stddef.h>
#include <stdint.h>

struct npu_caching_counters {
	uint64_t used, peak_used; /* bytes in live blocks, after rounding */
	uint64_t reserved, peak_reserved;
	uint64_t allocs, frees;
	uint64_t retries; /* requests for which the whole cache was released */
	uint64_t ooms;	  /* requests that failed even so */
};

#pragma GCC visibility push(default)

/* A thread with no current device is left with this one. A size of 0 gives NULL. */
int npu_caching_malloc(void **out, size_t size, int device);

/* From any thread. Accepts NULL. */
int npu_caching_free(void *ptr);

/* Gives the driver what every device's cache can spare. No mstx event says so. */
void npu_caching_empty_cache(void);

int npu_caching_counters(int device, struct npu_caching_counters *out);

#pragma GCC visibility pop

#endif
