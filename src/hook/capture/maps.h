/* The kernel's account of an address. Slow, but it takes none of the dynamic loader's locks. */
#ifndef MEMTOP_HOOK_CAPTURE_MAPS_H
#define MEMTOP_HOOK_CAPTURE_MAPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAPS_HEADS 4

struct mapping {
	uintptr_t start;
	uint64_t offset;
	uint64_t inode;
	bool executable;
	/* Where the file's first page is mapped, nearest first, then 0. Segments can share it. */
	uintptr_t heads[MAPS_HEADS];
	size_t path_bytes;
};

/*
 * path is NULL, or has room for WIRE_MAX_TEXT_BYTES and is not terminated. Returns 0, -ENOENT if
 * nothing is mapped at addr, or -EAGAIN if the list cannot be read now.
 */
int maps_find(uintptr_t addr, struct mapping *mapping, char *path);

#endif
