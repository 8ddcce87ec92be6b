#include "hook/symbol.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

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

void *symbol_search(struct symbol *symbol, const void *caller)
{
	int saved_errno = errno;
	void *address = dlsym(RTLD_NEXT, symbol->name);
	Dl_info calling;

	/* Python loads extensions RTLD_LOCAL, where RTLD_NEXT does not look. */
	if (!address)
		address = search_library(symbol->library, symbol->name);
	/* A wheel may have renamed the library. */
	if (!address && caller && dladdr(caller, &calling))
		address = search_library(calling.dli_fname, symbol->name);
	dlerror(); /* our failures are not for the job to find */
	atomic_store_explicit(&symbol->address, address, memory_order_release);
	errno = saved_errno;
	return address;
}
