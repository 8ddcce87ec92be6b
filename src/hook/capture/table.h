/*
 * A fixed-size cache from a well-mixed key to a value other than 0: an array of 1 << bits zeroed
 * sets. A full set forgets its oldest entry.
 *
 * Nobody waits. An entry stores its key XORed with its value, so one that is half written, by a
 * thread that is racing, stopped or left behind by fork, matches no key and reads as absent.
 */
#ifndef MEMTOP_HOOK_CAPTURE_TABLE_H
#define MEMTOP_HOOK_CAPTURE_TABLE_H

#include <stdatomic.h>
#include <stdint.h>

#define TABLE_WAYS 4

struct table_entry {
	_Atomic uint64_t check;
	_Atomic uint64_t value;
};

struct table_set {
	_Alignas(64) struct table_entry ways[TABLE_WAYS];
};

/* 0 if absent. What a thread did before it put the entry is visible to one that gets it. */
static inline uint64_t table_get(struct table_set *table, unsigned bits, uint64_t key)
{
	struct table_entry *ways = table[key >> (64 - bits)].ways;

	for (unsigned i = 0; i < TABLE_WAYS; i++) {
		/* Acquire pairs with table_store(). The value needs no order: it is checked. */
		uint64_t check = atomic_load_explicit(&ways[i].check, memory_order_acquire);
		uint64_t value = atomic_load_explicit(&ways[i].value, memory_order_relaxed);

		if (__builtin_expect((check ^ value) == key, 1))
			return value;
	}
	return 0;
}

static inline void table_store(struct table_entry *entry, uint64_t check, uint64_t value)
{
	/* Release pairs with the loads of check in table_get() and table_put(). */
	atomic_store_explicit(&entry->value, value, memory_order_relaxed);
	atomic_store_explicit(&entry->check, check, memory_order_release);
}

static inline void table_put(struct table_set *table, unsigned bits, uint64_t key, uint64_t value)
{
	struct table_entry *ways = table[key >> (64 - bits)].ways;

	/* Acquire pairs with table_store(), so that a moved entry keeps its guarantee. */
	for (unsigned i = TABLE_WAYS - 1; i > 0; i--)
		table_store(&ways[i],
			    atomic_load_explicit(&ways[i - 1].check, memory_order_acquire),
			    atomic_load_explicit(&ways[i - 1].value, memory_order_relaxed));
	table_store(&ways[0], key ^ value, value);
}

#endif
