#include "util/table.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/number.h"

#define MIN_SLOTS 16
#define SPARSE_SLOTS 32768
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

static uint64_t mix(uint64_t word)
{
	word = (word ^ word >> 32) * GOLDEN;
	return word ^ word >> 32;
}

uint64_t hash_bytes(const void *bytes, size_t len)
{
	const char *at = bytes;
	uint64_t hash = mix(len + 1), word;

	for (; len >= sizeof(word); len -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = mix(hash ^ word);
	}
	word = 0;
	if (len)
		memcpy(&word, at, len);
	return mix(mix(hash ^ word));
}

static uint64_t *slot_at(const struct table *table, size_t index)
{
	return (uint64_t *)(table->slots + index * table->item_bytes);
}

/* The size is mixed in, or copying a large table into a small one in slot order would cluster. */
static size_t home_of(const struct table *table, uint64_t key)
{
	return (unsigned __int128)mix(key * GOLDEN + table->slot_count) * table->slot_count >> 64;
}

static size_t after(const struct table *table, size_t index)
{
	return index + 1 == table->slot_count ? 0 : index + 1;
}

/* The slot that holds key, or the empty one where it belongs. */
static inline uint64_t *probe(const struct table *table, uint64_t key)
{
	for (size_t i = home_of(table, key);; i = after(table, i)) {
		uint64_t *slot = slot_at(table, i);

		if (*slot == key || !*slot)
			return slot;
	}
}

/* A small table is kept sparse, for speed. A large one is always over half full as it grows. */
static size_t room_in(size_t slot_count)
{
	return slot_count / 4 * (slot_count < SPARSE_SLOTS ? 1 : 3);
}

static size_t next_size(size_t slot_count)
{
	return slot_count < SPARSE_SLOTS ? MAX(slot_count * 2, MIN_SLOTS) : slot_count / 5 * 7;
}

static void rebuild(struct table *table, size_t slot_count)
{
	struct table old = *table;

	table->slots = xcalloc(slot_count, table->item_bytes);
	table->slot_count = slot_count;
	for (uint64_t *item = NULL; (item = table_next(&old, item));)
		memcpy(probe(table, *item), item, table->item_bytes);
	free(old.slots);
}

void *table_find(const struct table *table, uint64_t key)
{
	uint64_t *slot;

	if (!table->count)
		return NULL;
	slot = probe(table, key);
	return *slot ? slot : NULL;
}

void *table_add(struct table *table, uint64_t key, bool *added)
{
	uint64_t *slot;

	if (table->count >= room_in(table->slot_count))
		rebuild(table, next_size(table->slot_count));
	slot = probe(table, key);
	if (added)
		*added = !*slot;
	if (!*slot) {
		memset(slot, 0, table->item_bytes);
		*slot = key;
		table->count++;
	}
	return slot;
}

/* Closes the gap by moving later items back, so that lookups need no tombstones. */
void table_remove(struct table *table, void *item)
{
	size_t gap = ((char *)item - table->slots) / table->item_bytes;

	for (size_t i = after(table, gap); *slot_at(table, i); i = after(table, i)) {
		/* Unsigned, so that these are distances round the table. */
		if (i - home_of(table, *slot_at(table, i)) >= i - gap) {
			memcpy(slot_at(table, gap), slot_at(table, i), table->item_bytes);
			gap = i;
		}
	}
	*slot_at(table, gap) = 0;
	if (--table->count < table->slot_count / 32 && table->slot_count > 4096)
		rebuild(table, table->slot_count / 4);
}

void *table_next(const struct table *table, const void *item)
{
	size_t i = item ? ((const char *)item - table->slots) / table->item_bytes + 1 : 0;

	for (; i < table->slot_count; i++)
		if (*slot_at(table, i))
			return slot_at(table, i);
	return NULL;
}

void table_reserve(struct table *table, size_t count)
{
	size_t slot_count = table->slot_count;

	while (room_in(slot_count) < count)
		slot_count = next_size(slot_count);
	if (slot_count != table->slot_count)
		rebuild(table, slot_count);
}

void table_copy(struct table *to, const struct table *from)
{
	free(to->slots);
	*to = *from;
	if (!from->slots)
		return;
	to->slots = xrealloc(NULL, from->slot_count, from->item_bytes);
	memcpy(to->slots, from->slots, from->slot_count * from->item_bytes);
}

void table_clear(struct table *table)
{
	free(table->slots);
	*table = (struct table){ .item_bytes = table->item_bytes };
}
