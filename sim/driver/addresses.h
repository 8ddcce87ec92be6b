/*
 * Device addresses. Nothing backs them, and they lie where the kernel maps nothing unasked.
 * The lowest free address is always the next one used, so a freed one comes back at once.
 * Both calls need the driver's lock.
 */
#ifndef SIMNPU_ADDRESSES_H
#define SIMNPU_ADDRESSES_H

#include <stdint.h>

enum arena {
	ARENA_SMALL_PAGES,
	ARENA_LARGE_PAGES,
	ARENA_RESERVATIONS,
	ARENA_COUNT,
};

/* 0 when the arena has no such room. */
uintptr_t addresses_take(enum arena arena, uint64_t size, uint64_t alignment);
void addresses_give(uintptr_t start, uint64_t size);

#endif
