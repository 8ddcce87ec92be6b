/* Numbers distinct byte strings 0, 1, 2... in the order that they are first seen. */
#ifndef MEMTOP_UTIL_INTERN_H
#define MEMTOP_UTIL_INTERN_H

#include <stdbool.h>
#include <stdint.h>

#include "util/buf.h"
#include "util/table.h"
#include "util/vec.h"

/* All zero is empty. Keys that are structs must have no padding. */
struct intern {
	struct table by_hash;
	struct buf keys;
	VEC(size_t) ends; /* of each key, in keys */
};

/* added may be NULL. */
uint32_t intern_add(struct intern *intern, const void *key, size_t len, bool *added);
bool intern_find(const struct intern *intern, const void *key, size_t len, uint32_t *id);
const void *intern_key(const struct intern *intern, uint32_t id, size_t *len);
/* Makes room for so many keys in all. */
void intern_reserve(struct intern *intern, size_t count);
void intern_free(struct intern *intern);

#endif
