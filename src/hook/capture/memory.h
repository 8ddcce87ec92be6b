/* Reading addresses that a corrupt or foreign stack may have supplied, without a fault. */
#ifndef MEMTOP_HOOK_CAPTURE_MEMORY_H
#define MEMTOP_HOOK_CAPTURE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The smallest page size. Larger pages are merely checked more often than they need be. */
#define MEMORY_PAGE_BYTES ((uintptr_t)4096)

/* Addresses known to be readable for the length of one walk. */
struct window {
	uintptr_t start;
	size_t bytes;
};

/* Asks the kernel: one system call a page. */
bool memory_readable(uintptr_t addr, size_t bytes);

/* From sp to the top of the thread's own stack; empty when sp is on some other stack. */
struct window memory_stack_window(uintptr_t sp);

/* The same if addr is on the thread's own stack, else addr's page, or empty if unreadable. */
struct window memory_window_at(uintptr_t addr);

/* Whether sp is on the thread's own stack with that much room below it. */
bool memory_stack_has_room(uintptr_t sp, size_t bytes);

/* Reads an aligned word, moving the window if need be. Other frames' red zones are fair game. */
__attribute__((no_sanitize_address)) static inline bool memory_read(struct window *window,
								    uintptr_t addr, uintptr_t *word)
{
	if (__builtin_expect(addr % sizeof(*word) != 0, 0))
		return false;
	if (__builtin_expect(addr - window->start >= window->bytes, 0)) {
		*window = memory_window_at(addr);
		if (!window->bytes)
			return false;
	}
	*word = *(const uintptr_t *)addr;
	return true;
}

/* -1 if it is unreadable. */
static inline int memory_byte(struct window *window, uintptr_t addr)
{
	uintptr_t word;

	if (!memory_read(window, addr - addr % sizeof(word), &word))
		return -1;
	return ((const unsigned char *)&word)[addr % sizeof(word)];
}

#endif
