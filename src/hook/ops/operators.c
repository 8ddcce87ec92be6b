#include "hook/ops/operators.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "hook/capture/hash.h"
#include "hook/host/cover.h"

#define BUCKETS 1024

struct operator_entry {
	const struct operator_entry *next;
	const struct torch_schema *key;
	struct schema schema;
	char name[]; /* a library can withdraw an operator, and another may then get its address */
};

static const struct schema unknown = { .is_custom = true, .is_blind = true };
static _Atomic(const struct operator_entry *) buckets[BUCKETS];

static bool parse(void *schema, const char *text, size_t len)
{
	return schema_parse(schema, text, len);
}

/* Two threads may add the same one, which does no harm. */
static const struct schema *add(_Atomic(const struct operator_entry *) *bucket,
				const struct torch_schema *key, const char *name)
{
	int saved_errno = errno;
	struct operator_entry *entry = cover_call(malloc, sizeof(*entry) + strlen(name) + 1);

	if (entry) {
		entry->key = key;
		memcpy(entry->name, name, strlen(name) + 1);
		if (!libtorch_print(key, parse, &entry->schema))
			entry->schema = unknown;
		entry->next = atomic_load_explicit(bucket, memory_order_relaxed);
		/* Release, with the acquire in operators_find(). */
		while (!atomic_compare_exchange_weak_explicit(
			bucket, &entry->next, entry, memory_order_release, memory_order_relaxed))
			;
	}
	errno = saved_errno;
	return entry ? &entry->schema : &unknown;
}

const struct schema *operators_find(const struct torch_schema *key, const char *name)
{
	__auto_type bucket = &buckets[hash_word(HASH_SEED, (uintptr_t)key) % BUCKETS];

	for (const struct operator_entry *entry =
		     atomic_load_explicit(bucket, memory_order_acquire);
	     entry; entry = entry->next)
		if (entry->key == key && strcmp(entry->name, name) == 0)
			return &entry->schema;
	return add(bucket, key, name);
}
