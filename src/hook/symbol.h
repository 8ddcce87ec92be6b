/* Finds the function that a hook stands in for. */
#ifndef MEMTOP_HOOK_SYMBOL_H
#define MEMTOP_HOOK_SYMBOL_H

#include <stdatomic.h>

struct symbol {
	const char *name;
	const char *library; /* its soname, for when it was loaded RTLD_LOCAL */
	_Atomic(void *) address;
	struct symbol *next;
	atomic_bool is_held;
};

void *symbol_search(struct symbol *symbol, const void *caller);

/* NULL if it is not loaded; a later call looks again. caller may be NULL. Keeps errno. */
static inline void *symbol_find(struct symbol *symbol, const void *caller)
{
	/* Acquire, with the release in symbol_search(). */
	void *address = atomic_load_explicit(&symbol->address, memory_order_acquire);

	return address ? address : symbol_search(symbol, caller);
}

/* In a hook named `function`: the real one, as a pointer of the same type. */
#define SYMBOL_REAL(function, soname)                                                       \
	__extension__({                                                                     \
		static struct symbol symbol = { .name = #function, .library = (soname) };   \
		(__typeof__(&(function)))symbol_find(&symbol, __builtin_return_address(0)); \
	})

#endif
