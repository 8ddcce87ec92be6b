/* Tells a code object from the dead ones that had its address. Any thread, no lock. */
#ifndef MEMTOP_HOOK_CAPTURE_PYTHON_DEATHS_H
#define MEMTOP_HOOK_CAPTURE_PYTHON_DEATHS_H

#include <stdatomic.h>
#include <stdint.h>

#include "hook/capture/hash.h"
#include "hook/capture/interpreter.h"

#define PYTHON_DEATHS_BITS 15

/* Addresses share counters. A stranger's death costs no more than a repeated definition. */
extern _Atomic uint32_t python_deaths[1 << PYTHON_DEATHS_BITS]
	__attribute__((visibility("hidden")));

static inline _Atomic uint32_t *python_deaths_counter(uintptr_t code)
{
	return &python_deaths[code * HASH_ODD >> (64 - PYTHON_DEATHS_BITS)];
}

/* With its address, this names a code object for good. */
static inline uint32_t python_deaths_at(uintptr_t code)
{
	/* Relaxed: Python's allocator orders a death before the next use of the address. */
	return atomic_load_explicit(python_deaths_counter(code), memory_order_relaxed);
}

/* While this stays the same, an address alone names a code object. Relaxed, as above. */
static inline uint64_t python_deaths_in_all(void)
{
	extern _Atomic uint64_t python_deaths_total __attribute__((visibility("hidden")));

	return atomic_load_explicit(&python_deaths_total, memory_order_relaxed);
}

/* Makes sure that deaths are being counted. Cheap once they are, in a forked child too. */
void python_deaths_watch(const struct interpreter *python);

#endif
