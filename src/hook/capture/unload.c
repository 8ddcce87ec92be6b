#include "hook/capture/unload.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

/* One word, so that one load sees both: the generation, and below it the dlcloses under way. */
#define GENERATION ((uint64_t)1 << 16)
#define CLOSING_MASK (GENERATION - 1)

/*
 * Relaxed throughout. The loader's lock orders dlclose's first change before the dlopen that reuses
 * the address, and so before any capture that has the new library on its stack.
 */
static _Alignas(64) _Atomic uint64_t state = GENERATION;

static void (*_Atomic call_first)(void);

uint64_t unload_generation(void)
{
	uint64_t now = atomic_load_explicit(&state, memory_order_relaxed);

	/* Destructors run, the library goes and another takes its place, all before we return. */
	if (__builtin_expect(now & CLOSING_MASK, 0))
		now = atomic_fetch_add_explicit(&state, GENERATION, memory_order_relaxed) +
		      GENERATION;
	return now / GENERATION;
}

void unload_forget(void)
{
	atomic_fetch_add_explicit(&state, GENERATION, memory_order_relaxed);
}

void unload_after_fork(void)
{
	if (atomic_fetch_and_explicit(&state, ~CLOSING_MASK, memory_order_relaxed) & CLOSING_MASK)
		unload_forget();
}

bool unload_is_under_way(void)
{
	return atomic_load_explicit(&state, memory_order_relaxed) & CLOSING_MASK;
}

void unload_call_first(void (*callback)(void))
{
	atomic_store_explicit(&call_first, callback, memory_order_relaxed);
}

static void finish_closing(void)
{
	uint64_t now = atomic_load_explicit(&state, memory_order_relaxed);

	/* The count is 0 already if a destructor forked and this is the child. */
	while (!atomic_compare_exchange_weak_explicit(&state, &now,
						      now + GENERATION - !!(now & CLOSING_MASK),
						      memory_order_relaxed, memory_order_relaxed))
		;
}

__attribute__((visibility("default"))) int dlclose(void *handle)
{
	/* Relaxed: every thread that finds it finds the same. */
	static void *_Atomic next;
	int (*real)(void *) = atomic_load_explicit(&next, memory_order_relaxed);
	void (*callback)(void) = atomic_load_explicit(&call_first, memory_order_relaxed);
	int result;

	if (!real) {
		real = dlsym(RTLD_NEXT, "dlclose");
		if (!real)
			return -1;
		atomic_store_explicit(&next, real, memory_order_relaxed);
	}
	atomic_fetch_add_explicit(&state, 1, memory_order_relaxed);
	if (callback)
		callback();
	result = real(handle);
	finish_closing();
	return result;
}
