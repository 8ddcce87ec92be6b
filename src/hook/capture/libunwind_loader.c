#include "hook/capture/libunwind_loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "hook/capture/modules.h"
#include "hook/capture/unload.h"

#define QUOTE(text) #text
#define EXPAND_AND_QUOTE(text) QUOTE(text)
#define SYMBOL(name) EXPAND_AND_QUOTE(UNW_OBJ(name))
#define LIBRARY "libunwind-" EXPAND_AND_QUOTE(UNW_TARGET) ".so.8"
#define OWN_LIBRARY "memtop-libunwind.so"
#define LOAD_FLAGS (RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)

static int refuse_pipe(void)
{
	errno = EMFILE;
	return -1;
}

/*
 * On its first call libunwind opens a pipe for its own memory accessor, and later reads and writes
 * those numbers whatever the job has since opened under them. Our accessor needs no pipe, so the
 * attempt is made to fail. Should the job come to use this library, it opens one then.
 */
static bool initialise_without_pipe(struct libunwind *library, void *handle)
{
	int (*set_policy)(unw_addr_space_t, unw_caching_policy_t) =
		dlsym(handle, SYMBOL(set_caching_policy));
	struct module module;
	uintptr_t *slot;
	uintptr_t real = 0;

	if (!set_policy || modules_find((uintptr_t)set_policy, unload_generation(), &module))
		return false;
	slot = image_import_slot(&module.image, "pipe2");
	if (!slot)
		slot = image_import_slot(&module.image, "pipe");
	if (slot) {
		real = *slot;
		if (!image_store(&module.image, slot, (uintptr_t)refuse_pipe))
			return false;
	}
	set_policy(library->space, UNW_CACHE_GLOBAL);
	if (slot)
		image_store(&module.image, slot, real);
	return true;
}

static bool bind(struct libunwind *library, void *handle, const unw_accessors_t *accessors)
{
	/* A newer libunwind than the one built against copies more accessors, all optional. */
	struct {
		unw_accessors_t known;
		void *newer[8];
	} padded = { .known = *accessors };
	unw_addr_space_t (*create)(unw_accessors_t *, int) =
		dlsym(handle, SYMBOL(create_addr_space));

	library->init_remote = dlsym(handle, SYMBOL(init_remote));
	library->step = dlsym(handle, SYMBOL(step));
	library->get_reg = dlsym(handle, SYMBOL(get_reg));
	library->flush_cache = dlsym(handle, SYMBOL(flush_cache));
	library->search_table = dlsym(handle, SYMBOL(dwarf_search_unwind_table));
	if (!create || !library->init_remote || !library->step || !library->get_reg ||
	    !library->flush_cache || !library->search_table)
		return false;
	library->space = create(&padded.known, 0);
	return library->space && initialise_without_pipe(library, handle);
}

/* The portable tarball has one beside the hook, which may have been preloaded through a link. */
static void *open_own_library(void)
{
	static char path[PATH_MAX + sizeof(OWN_LIBRARY)]; /* too large for a small stack */
	Dl_info hook;

	if (!dladdr(path, &hook) || !realpath(hook.dli_fname, path))
		return NULL;
	memcpy(strrchr(path, '/') + 1, OWN_LIBRARY, sizeof(OWN_LIBRARY));
	return dlopen(path, LOAD_FLAGS);
}

bool libunwind_load(struct libunwind *library, const unw_accessors_t *accessors)
{
	void *handle = open_own_library();
	bool is_bound;

	if (!handle)
		handle = dlopen(LIBRARY, LOAD_FLAGS);
	is_bound = handle && bind(library, handle, accessors);
	dlerror();
	return is_bound;
}
