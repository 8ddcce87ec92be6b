#include "hook/heap/kept.h"

#include <stddef.h>

#define WAYS 8 /* a cache line */
#define LEVELS 4
#define LEVEL_BITS(level) (9 + 3 * (level))
#define BUCKETS (1 << LEVEL_BITS(0) | 1 << LEVEL_BITS(1) | 1 << LEVEL_BITS(2) | 1 << LEVEL_BITS(3))
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

/* A count that stays for good: any block there may be in the sample. */
#define UNCOUNTED UINT8_MAX

_Atomic uint8_t kept_filter[1 << KEPT_FILTER_BITS];

/* Each level is eight times the last, and takes what found its bucket there full. */
static _Alignas(64) _Atomic uintptr_t buckets[BUCKETS][WAYS];
static atomic_bool is_in_use[LEVELS];

static _Atomic uintptr_t *bucket_of(const void *block, unsigned level)
{
	uint64_t hash = (uintptr_t)block * GOLDEN;
	size_t first = BUCKETS & ((1 << LEVEL_BITS(level)) - 1);

	return buckets[first + ((hash ^ hash >> 32) * GOLDEN >> (64 - LEVEL_BITS(level)))];
}

static bool replace(const void *block, unsigned level, uintptr_t from, uintptr_t to)
{
	_Atomic uintptr_t *bucket = bucket_of(block, level);

	for (unsigned way = 0; way < WAYS; way++) {
		uintptr_t seen = atomic_load_explicit(&bucket[way], memory_order_relaxed);

		if (seen == from && atomic_compare_exchange_strong_explicit(&bucket[way], &seen, to,
									    memory_order_relaxed,
									    memory_order_relaxed))
			return true;
	}
	return false;
}

static void count(const void *block, int change)
{
	_Atomic uint8_t *counter = kept_count_at(block);
	uint8_t seen = atomic_load_explicit(counter, memory_order_relaxed);

	while (seen != UNCOUNTED &&
	       !atomic_compare_exchange_weak_explicit(counter, &seen, seen + change,
						      memory_order_relaxed, memory_order_relaxed))
		;
}

void kept_add(const void *block)
{
	for (unsigned level = 0; level < LEVELS; level++) {
		if (!atomic_load_explicit(&is_in_use[level], memory_order_relaxed))
			atomic_store_explicit(&is_in_use[level], true, memory_order_relaxed);
		if (replace(block, level, 0, (uintptr_t)block)) {
			count(block, 1);
			return;
		}
	}
	atomic_store_explicit(kept_count_at(block), UNCOUNTED, memory_order_relaxed);
}

bool kept_remove(const void *block)
{
	for (unsigned level = 0;
	     level < LEVELS && atomic_load_explicit(&is_in_use[level], memory_order_relaxed);
	     level++) {
		if (replace(block, level, (uintptr_t)block, 0)) {
			count(block, -1);
			return true;
		}
	}
	return atomic_load_explicit(kept_count_at(block), memory_order_relaxed) == UNCOUNTED;
}
