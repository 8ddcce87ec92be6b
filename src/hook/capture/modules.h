/* Which loaded file holds an address. Any thread, no lock, and safe in a forked child. */
#ifndef MEMTOP_HOOK_CAPTURE_MODULES_H
#define MEMTOP_HOOK_CAPTURE_MODULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hook/capture/image.h"
#include "ipc/wire.h"

struct module {
	struct image image;
	const char *name;  /* the loader's, which may be empty or relative; or NULL */
	uint64_t identity; /* differs for another file, or another address */
};

/*
 * addr is in code that the caller is running, and so stays loaded. generation is from
 * unload_generation(). Returns 0, -ENOENT if no file has code there, or -EAGAIN for "cannot tell".
 */
int modules_find(uintptr_t addr, uint64_t generation, struct module *module);

/* Changes when modules_find() meets one file where another was: addresses then mean new things. */
uint64_t modules_epoch(void);

/* Fills a record that has room for the longest path. Returns its size, or 0 on failure. */
size_t modules_describe(const struct module *module, struct wire_module *record);

/* Whether to use _dl_find_object where glibc has it. On from the start; tests turn it off. */
void modules_ask_loader(bool ask);

#endif
