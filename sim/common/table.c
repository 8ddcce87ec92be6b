#include "table.h"

#include <stdlib.h>

#include "basics.h"

static size_t bucket_count(const struct table *table)
{
	return table->buckets ? (size_t)1 << table->bits : 0;
}

/* Keys are aligned, so the index comes from the high bits of a product. */
static struct table_entry **bucket_of(const struct table *table, uintptr_t key)
{
	return &table->buckets[(key * 0x9e3779b97f4a7c15ULL) >> (64 - table->bits)];
}

static void push(struct table *table, struct table_entry *entry)
{
	struct table_entry **bucket = bucket_of(table, entry->key);

	entry->next = *bucket;
	*bucket = entry;
}

static void grow(struct table *table)
{
	struct table_entry **old = table->buckets;
	size_t old_count = bucket_count(table);

	table->bits = old ? table->bits + 1 : 8;
	table->buckets = sim_zalloc(sizeof(struct table_entry *) << table->bits);
	for (size_t i = 0; i < old_count; i++) {
		while (old[i]) {
			struct table_entry *entry = old[i];

			old[i] = entry->next;
			push(table, entry);
		}
	}
	free(old);
}

void table_add(struct table *table, struct table_entry *entry, uintptr_t key)
{
	if (table->count >= bucket_count(table))
		grow(table);
	entry->key = key;
	push(table, entry);
	table->count++;
}

static struct table_entry **link_to(const struct table *table, uintptr_t key)
{
	struct table_entry **link = bucket_of(table, key);

	while (*link && (*link)->key != key)
		link = &(*link)->next;
	return link;
}

void *table_find(const struct table *table, uintptr_t key)
{
	return table->count ? *link_to(table, key) : NULL;
}

void *table_remove(struct table *table, uintptr_t key)
{
	struct table_entry **link;
	struct table_entry *entry;

	if (!table->count)
		return NULL;
	link = link_to(table, key);
	entry = *link;
	if (entry) {
		*link = entry->next;
		table->count--;
	}
	return entry;
}
