#include "hook/capture/libraries.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>

#include "hook/capture/memory.h"

#define MAX_LIBRARIES 16384

static _Atomic uintptr_t own_entry; /* relaxed: written once at start-up */

__attribute__((constructor)) static void find_own_entry(void)
{
	void *entry = NULL;
	Dl_info info;

	if (dladdr1((void *)find_own_entry, &info, &entry, RTLD_DL_LINKMAP))
		atomic_store_explicit(&own_entry, (uintptr_t)entry, memory_order_relaxed);
}

/* Another thread may be unloading an entry, so that any word of it may be anything. */
static uintptr_t field(struct window *window, uintptr_t entry, size_t offset)
{
	uintptr_t word;

	return memory_read(window, entry + offset, &word) ? word : 0;
}

static bool is_named(struct window *window, uintptr_t entry, const char *file)
{
	uintptr_t path = field(window, entry, offsetof(struct link_map, l_name));
	const char *rest = file; /* NULL once this part of the path differs */
	int c;

	for (size_t i = 0; path && i < PATH_MAX && (c = memory_byte(window, path + i)) >= 0; i++) {
		if (c == '\0')
			return rest && !*rest;
		if (c == '/')
			rest = file;
		else if (rest)
			rest = *rest == c ? rest + 1 : NULL;
	}
	return false;
}

static bool open_entry(struct window *window, uintptr_t entry, struct image *image)
{
	uintptr_t bias = field(window, entry, offsetof(struct link_map, l_addr));

	return memory_readable(bias, 1) && image_open(image, bias) && image->bias == bias &&
	       image_covers(image, field(window, entry, offsetof(struct link_map, l_ld)));
}

/* Preloaded files come before libc. None up to there is ever unloaded, so each can be read. */
void *libraries_find(const char *library, const char *name)
{
	uintptr_t entry = atomic_load_explicit(&own_entry, memory_order_relaxed), address;
	struct window window = { 0 };
	bool past_libc = false;
	struct image image;

	for (unsigned i = 0; entry && i < MAX_LIBRARIES; i++) {
		bool is_wanted;

		entry = field(&window, entry, offsetof(struct link_map, l_next));
		if (!entry)
			break;
		is_wanted = is_named(&window, entry, library);
		if (past_libc && !is_wanted)
			continue;
		if (!open_entry(&window, entry, &image))
			return NULL;
		address = image_symbol(&image, name);
		if (address || is_wanted)
			return image_symbol_is_plain(&image, name) ? (void *)address : NULL;
		past_libc = past_libc || is_named(&window, entry, LIBC_SO);
	}
	return NULL;
}

const char *libraries_path_of(const struct image *image)
{
	uintptr_t entry = atomic_load_explicit(&own_entry, memory_order_relaxed);
	struct window window = { 0 };

	for (unsigned i = 0; entry && i < MAX_LIBRARIES; i++) {
		if (image_covers(image, field(&window, entry, offsetof(struct link_map, l_ld))))
			return (const char *)field(&window, entry,
						   offsetof(struct link_map, l_name));
		entry = field(&window, entry, offsetof(struct link_map, l_next));
	}
	return NULL;
}
