#include "hook/capture/python_deaths.h"

#include <stddef.h>

typedef void dealloc_fn(void *object);

_Atomic uint32_t python_deaths[1 << PYTHON_DEATHS_BITS];
_Atomic uint64_t python_deaths_total;

static dealloc_fn *_Atomic real_dealloc;

static void count_and_dealloc(void *code)
{
	/*
	 * Pairs with the exchange in python_deaths_watch(). CPython came here by a plain load of
	 * that slot, which a later load may overtake, and real_dealloc would then still be NULL.
	 */
	atomic_thread_fence(memory_order_acquire);
	/* Relaxed: see python_deaths_at(). */
	atomic_fetch_add_explicit(python_deaths_counter((uintptr_t)code), 1, memory_order_relaxed);
	atomic_fetch_add_explicit(&python_deaths_total, 1, memory_order_relaxed);
	atomic_load_explicit(&real_dealloc, memory_order_relaxed)(code);
}

/* An interpreter that is loaded again has fresh objects at old addresses, and no deaths. */
static void count_all_as_dead(void)
{
	/* Relaxed: published by the exchange that installs the wrapper. */
	for (size_t i = 0; i < 1 << PYTHON_DEATHS_BITS; i++)
		atomic_fetch_add_explicit(&python_deaths[i], 1, memory_order_relaxed);
	atomic_fetch_add_explicit(&python_deaths_total, 1, memory_order_relaxed);
}

void python_deaths_watch(const struct interpreter *python)
{
	dealloc_fn *_Atomic *slot =
		(dealloc_fn * _Atomic *)(python->code_type + python->layout->type_dealloc);
	/* Both acquires pair with the releases below. */
	dealloc_fn *current = atomic_load_explicit(slot, memory_order_acquire);
	dealloc_fn *real;

	if (current == count_and_dealloc)
		return;
	real = atomic_load_explicit(&real_dealloc, memory_order_acquire);
	/* Another tool has wrapped ours. To wrap that in turn would make a loop. */
	if (real && real != current)
		return;
	if (real)
		count_all_as_dead();
	atomic_store_explicit(&real_dealloc, current, memory_order_release);
	atomic_compare_exchange_strong_explicit(slot, &current, count_and_dealloc,
						memory_order_release, memory_order_relaxed);
}
