/* A table's work, for a loop that is short of time and knows the size of the items. */
#ifndef MEMTOP_UTIL_TABLE_INLINE_H
#define MEMTOP_UTIL_TABLE_INLINE_H

#include <string.h>

#include "util/table.h"

#define TABLE_SPARSE_SLOTS 32768

void table_grow(struct table *table);
void table_rebuild(struct table *table, size_t slot_count);

/* A small table is kept sparse, for speed. A large one is always over half full as it grows. */
static inline size_t table_room_in(size_t slot_count)
{
	return slot_count / 4 * (slot_count < TABLE_SPARSE_SLOTS ? 1 : 3);
}

static inline uint64_t *table_slot(const struct table *table, size_t item_bytes, size_t index)
{
	return (uint64_t *)(table->slots + index * item_bytes);
}

/* The size is mixed in, or copying a large table into a small one in slot order would cluster. */
static inline size_t table_home(const struct table *table, uint64_t key)
{
	const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t word = key * golden + table->slot_count;

	word = (word ^ word >> 32) * golden;
	return (unsigned __int128)(word ^ word >> 32) * table->slot_count >> 64;
}

static inline size_t table_after(const struct table *table, size_t index)
{
	return index + 1 == table->slot_count ? 0 : index + 1;
}

/* For a key that will soon be looked for. A small table is in the cache anyway. */
static inline void table_prefetch(const struct table *table, uint64_t key)
{
	if (table->slot_count >= TABLE_SPARSE_SLOTS)
		__builtin_prefetch(table_slot(table, table->item_bytes, table_home(table, key)));
}

/* The slot that holds key, or the empty one where it belongs. */
static inline uint64_t *table_probe(const struct table *table, size_t item_bytes, uint64_t key)
{
	for (size_t i = table_home(table, key);; i = table_after(table, i)) {
		uint64_t *slot = table_slot(table, item_bytes, i);

		if (*slot == key || !*slot)
			return slot;
	}
}

static inline void *table_find_of(const struct table *table, size_t item_bytes, uint64_t key)
{
	uint64_t *slot = table->count ? table_probe(table, item_bytes, key) : NULL;

	return slot && *slot ? slot : NULL;
}

/* A new item has its key, and is otherwise the caller's to fill in. */
static inline void *table_add_of(struct table *table, size_t item_bytes, uint64_t key, bool *added)
{
	uint64_t *slot;

	if (table->count >= table_room_in(table->slot_count))
		table_grow(table);
	slot = table_probe(table, item_bytes, key);
	*added = !*slot;
	table->count += !*slot;
	*slot = key;
	return slot;
}

/* Closes the gap by moving later items back, so that lookups need no tombstones. */
static inline void table_remove_of(struct table *table, size_t item_bytes, void *item)
{
	size_t gap = ((char *)item - table->slots) / item_bytes;
	uint64_t *slot;

	for (size_t i = table_after(table, gap); *(slot = table_slot(table, item_bytes, i));
	     i = table_after(table, i)) {
		/* Unsigned, so that these are distances round the table. */
		if (i - table_home(table, *slot) >= i - gap) {
			memcpy(table_slot(table, item_bytes, gap), slot, item_bytes);
			gap = i;
		}
	}
	*table_slot(table, item_bytes, gap) = 0;
	if (--table->count < table->slot_count / 32 && table->slot_count > 4096)
		table_rebuild(table, table->slot_count / 4);
}

#endif
