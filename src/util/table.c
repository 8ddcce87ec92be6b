#include "util/table.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/number.h"
#include "util/table_inline.h"

#define MIN_SLOTS 16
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

static size_t next_size(size_t slot_count)
{
	return slot_count < TABLE_SPARSE_SLOTS ? MAX(slot_count * 2, MIN_SLOTS)
					       : slot_count / 5 * 7;
}

void table_rebuild(struct table *table, size_t slot_count)
{
	struct table old = *table;

	table->slots = xcalloc(slot_count, table->item_bytes);
	table->slot_count = slot_count;
	for (uint64_t *item = NULL; (item = table_next(&old, item));)
		memcpy(table_probe(table, table->item_bytes, *item), item, table->item_bytes);
	free(old.slots);
}

void table_grow(struct table *table)
{
	table_rebuild(table, next_size(table->slot_count));
}

void *table_find(const struct table *table, uint64_t key)
{
	return table_find_of(table, table->item_bytes, key);
}

void *table_add(struct table *table, uint64_t key, bool *added)
{
	bool is_new;
	void *item = table_add_of(table, table->item_bytes, key, &is_new);

	if (is_new)
		memset((char *)item + sizeof(key), 0, table->item_bytes - sizeof(key));
	if (added)
		*added = is_new;
	return item;
}

void table_remove(struct table *table, void *item)
{
	table_remove_of(table, table->item_bytes, item);
}

void *table_next(const struct table *table, const void *item)
{
	size_t i = item ? ((const char *)item - table->slots) / table->item_bytes + 1 : 0;

	for (; i < table->slot_count; i++)
		if (*table_slot(table, table->item_bytes, i))
			return table_slot(table, table->item_bytes, i);
	return NULL;
}

void table_reserve(struct table *table, size_t count)
{
	size_t slot_count = table->slot_count;

	while (table_room_in(slot_count) < count)
		slot_count = next_size(slot_count);
	if (slot_count != table->slot_count)
		table_rebuild(table, slot_count);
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
