/*
 * The addresses of the sample's live blocks, by which free knows them. It takes no lock, and has a
 * fixed size of which only what is used becomes resident.
 *
 * All is relaxed. Whatever carries a block from its malloc to its free carries these words too.
 */
#ifndef MEMTOP_HOOK_HEAP_KEPT_H
#define MEMTOP_HOOK_HEAP_KEPT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define KEPT_FILTER_BITS 20
#define KEPT_GRAIN_BITS 10

/* How many blocks start in each KiB, modulo a GiB. Unhashed, so a busy heap needs few lines of it.
 */
extern _Atomic uint8_t kept_filter[1 << KEPT_FILTER_BITS];

static inline _Atomic uint8_t *kept_count_at(const void *block)
{
	return &kept_filter[(uintptr_t)block >> KEPT_GRAIN_BITS & ((1 << KEPT_FILTER_BITS) - 1)];
}

static inline bool kept_may_have(const void *block)
{
	return atomic_load_explicit(kept_count_at(block), memory_order_relaxed);
}

void kept_add(const void *block);

/* True for every block that was added. Past two million at once, also for some that were not. */
bool kept_remove(const void *block);

#endif
