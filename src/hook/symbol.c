#include "hook/symbol.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#include "hook/capture/libraries.h"
#include "hook/capture/unload.h"
#include "hook/host/cover.h"

/* Those found without the loader. Their libraries must be held before a dlclose can take them. */
static _Atomic(struct symbol *) listed;

static bool is_ours(const void *address)
{
	Dl_info theirs, ours;

	return dladdr(address, &theirs) && dladdr((void *)is_ours, &ours) &&
	       theirs.dli_fbase == ours.dli_fbase;
}

/* Searches a loaded library and what it needs. The handle is kept, so the address stays good. */
static void *search_library(const char *library, const char *name)
{
	void *handle = library ? dlopen(library, RTLD_NOLOAD | RTLD_LAZY) : NULL;
	void *address = handle ? dlsym(handle, name) : NULL;

	if (address && !is_ours(address))
		return address;
	if (handle)
		dlclose(handle);
	return NULL;
}

static void *ask_loader(const struct symbol *symbol, const void *caller)
{
	void *address = dlsym(RTLD_NEXT, symbol->name);
	Dl_info calling;

	/* Python loads extensions RTLD_LOCAL, where RTLD_NEXT does not look. */
	if (!address)
		address = search_library(symbol->library, symbol->name);
	/* A wheel may have renamed the library. */
	if (!address && caller && dladdr(caller, &calling))
		address = search_library(calling.dli_fname, symbol->name);
	dlerror(); /* our failures are not for the job to find */
	return address;
}

/* Runs in dlclose, where the loader may be called. */
static void hold_libraries(void)
{
	int saved_errno = errno;
	Dl_info found;

	/* Acquire pairs with keep(). Relaxed: to hold a library twice does no harm. */
	for (struct symbol *symbol = atomic_load_explicit(&listed, memory_order_acquire); symbol;
	     symbol = symbol->next) {
		if (atomic_load_explicit(&symbol->is_held, memory_order_relaxed))
			continue;
		if (dladdr(atomic_load_explicit(&symbol->address, memory_order_relaxed), &found))
			dlopen(found.dli_fname, RTLD_NOLOAD | RTLD_LAZY);
		atomic_store_explicit(&symbol->is_held, true, memory_order_relaxed);
	}
	errno = saved_errno;
}

static void keep(struct symbol *symbol, void *address)
{
	void *none = NULL;

	/* Both releases pair with acquires: in symbol_find(), and in hold_libraries(). */
	if (!atomic_compare_exchange_strong_explicit(&symbol->address, &none, address,
						     memory_order_release, memory_order_relaxed))
		return;
	unload_call_first(hold_libraries);
	symbol->next = atomic_load_explicit(&listed, memory_order_relaxed);
	while (!atomic_compare_exchange_weak_explicit(&listed, &symbol->next, symbol,
						      memory_order_release, memory_order_relaxed))
		;
}

/*
 * The loader is the last resort. It clears the job's dlerror(), its lock may be held by a
 * constructor that waits for this thread, and a fork may have caught it half way through a dlopen.
 */
void *symbol_search(struct symbol *symbol, const void *caller)
{
	int saved_errno = errno;
	void *address = symbol->library ? libraries_find(symbol->library, symbol->name) : NULL;

	if (!address) {
		cover_begin();
		address = ask_loader(symbol, caller);
		cover_end();
		if (address)
			atomic_store_explicit(&symbol->address, address, memory_order_release);
	} else if (!unload_is_under_way()) { /* which may take this very library */
		keep(symbol, address);
	}
	errno = saved_errno;
	return address;
}
