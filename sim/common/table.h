/* A map from addresses to objects. All zeros is an empty one. Not thread-safe. */
#ifndef SIMNPU_TABLE_H
#define SIMNPU_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* The first member of whatever is stored. */
struct table_entry {
	uintptr_t key;
	struct table_entry *next;
};

struct table {
	struct table_entry **buckets;
	unsigned bits;
	size_t count;
};

/* The key must be absent. */
void table_add(struct table *table, struct table_entry *entry, uintptr_t key);

/* Both return NULL for an absent key. */
void *table_find(const struct table *table, uintptr_t key);
void *table_remove(struct table *table, uintptr_t key);

#endif
