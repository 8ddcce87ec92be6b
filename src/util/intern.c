#include "util/intern.h"

struct entry {
	uint64_t hash;
	uint32_t id;
};

const void *intern_key(const struct intern *intern, uint32_t id, size_t *len)
{
	size_t start = id ? intern->ends.items[id - 1] : 0;

	*len = intern->ends.items[id] - start;
	return *len ? intern->keys.data + start : "";
}

static bool key_is(const struct intern *intern, uint32_t id, const void *key, size_t len)
{
	size_t known_len;
	const void *known = intern_key(intern, id, &known_len);

	return known_len == len && (!len || memcmp(known, key, len) == 0);
}

/* Keys with one hash take the odd numbers that follow it. *hash is left at the first free one. */
static const struct entry *search(const struct intern *intern, const void *key, size_t len,
				  uint64_t *hash)
{
	const struct entry *entry;

	*hash = hash_bytes(key, len) | 1;
	while ((entry = table_find(&intern->by_hash, *hash)) &&
	       !key_is(intern, entry->id, key, len))
		*hash += 2;
	return entry;
}

bool intern_find(const struct intern *intern, const void *key, size_t len, uint32_t *id)
{
	uint64_t hash;
	const struct entry *entry = search(intern, key, len, &hash);

	if (entry)
		*id = entry->id;
	return entry;
}

uint32_t intern_add(struct intern *intern, const void *key, size_t len, bool *added)
{
	uint64_t hash;
	const struct entry *known = search(intern, key, len, &hash);
	struct entry *entry;

	if (added)
		*added = !known;
	if (known)
		return known->id;
	intern->by_hash.item_bytes = sizeof(*entry);
	entry = table_add(&intern->by_hash, hash, NULL);
	entry->id = intern->ends.count;
	buf_add(&intern->keys, key, len);
	*vec_add(&intern->ends) = intern->keys.len;
	return entry->id;
}

void intern_reserve(struct intern *intern, size_t count)
{
	intern->by_hash.item_bytes = sizeof(struct entry);
	table_reserve(&intern->by_hash, count);
}

void intern_free(struct intern *intern)
{
	table_clear(&intern->by_hash);
	buf_free(&intern->keys);
	vec_free(&intern->ends);
}
