/* A hash table of fixed-size items that each begin with a nonzero uint64_t key. */
#ifndef MEMTOP_UTIL_TABLE_H
#define MEMTOP_UTIL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Adding or removing moves items. The table shrinks as it empties. */
struct table {
	char *slots;
	size_t item_bytes;
	size_t count;
	size_t slot_count;
};

#define TABLE_OF(type) ((struct table){ .item_bytes = sizeof(type) })

void *table_find(const struct table *table, uint64_t key);

/* The item with that key; a new one is zero but for the key. added may be NULL. */
void *table_add(struct table *table, uint64_t key, bool *added);
void table_remove(struct table *table, void *item);

/* The item after `item`, or the first after NULL, in no useful order. */
void *table_next(const struct table *table, const void *item);

/* Makes room, so that it can grow to so many items without moving any. */
void table_reserve(struct table *table, size_t count);

/* Replaces what `to` held. */
void table_copy(struct table *to, const struct table *from);

/* Empties the table, which stays usable. */
void table_clear(struct table *table);

uint64_t hash_bytes(const void *bytes, size_t len);

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
	unsigned __int128 product = (unsigned __int128)(first ^ UINT64_C(0x243f6a8885a308d3)) *
				    (second ^ UINT64_C(0x9e3779b97f4a7c15));

	return ((uint64_t)product ^ (uint64_t)(product >> 64)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

#endif
