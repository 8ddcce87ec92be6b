/* Sorting by numbers or texts, in a time that grows no faster than the list. */
#ifndef MEMTOP_UTIL_SORT_H
#define MEMTOP_UTIL_SORT_H

#include <stddef.h>
#include <stdint.h>

#define SORT_KEYS 3

/* Each settles the ties of the one before. */
struct sort_keys {
	uint64_t keys[SORT_KEYS];
};

static inline uint64_t key_rising(int64_t value)
{
	return (uint64_t)value ^ UINT64_C(1) << 63;
}

static inline uint64_t key_falling(int64_t value)
{
	return ~key_rising(value);
}

/* Smallest keys first. Items that tie keep their order. keys_of is called once for each. */
void sort_by_keys(void *items, size_t count, size_t item_bytes,
		  struct sort_keys (*keys_of)(const void *item, void *context), void *context);

#define vec_sort_by_keys(vec, keys_of) \
	sort_by_keys((vec)->items, (vec)->count, vec_item_size(vec), keys_of, NULL)

/*
 * For each of the texts, which follow one another with their terminators: how many come before it.
 * Numbers in them count by their values, so "a9" is before "a10".
 */
void rank_texts(const char *texts, size_t count, size_t *ranks);

#endif
