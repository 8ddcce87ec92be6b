/*
 * Recognises a native stack without walking it. A walk depends only on where it starts and on some
 * words of the stack. The memo keeps the places of those words, which stacks whose frames have the
 * same sizes share. A lookup hashes what lies there, in loads that do not wait for each other and
 * with no branch on what it finds, and the hash leads to the answer. Only where two stacks of one
 * depth differ in their places is there a fork.
 *
 * Places and frame pointers count from sp, so all threads share one memo of a fixed size. Lookups
 * write nothing. One thread at a time learns, and the others do not wait for it.
 */
#ifndef MEMTOP_HOOK_CAPTURE_MEMO_H
#define MEMTOP_HOOK_CAPTURE_MEMO_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "hook/capture/memory.h"

#define MEMO_CELLS (1u << 18)	   /* 1 MiB */
#define MEMO_LINK_BITS 16	   /* 1 MiB */
#define MEMO_MAX_TRAIL_CELLS 4096u /* of one stack */

/* From a cell and the words up to it: to the cells that follow, or from the last to the answer. */
struct memo_link {
	_Atomic uint64_t key, value;
};

/* Zeroed, it is empty. When it is full it is emptied. */
struct memo {
	_Atomic uint64_t clearings;
	_Alignas(64) atomic_bool is_learning;
	uint32_t used_cells, used_links;

	_Alignas(64) _Atomic uint32_t cells[MEMO_CELLS]; /* runs of places */
	struct memo_link links[1 << MEMO_LINK_BITS];
	/* The learner's. */
	uint32_t trail_places[MEMO_MAX_TRAIL_CELLS];
	uint64_t trail_words[MEMO_MAX_TRAIL_CELLS];
};

/* The words that one walk depends on. */
struct trail {
	struct memo *memo;
	uint64_t key;
	struct window stack;
	uint32_t count;
	bool is_spoilt; /* the walk depended on something else too */
};

/* The answer for the stack in that window, or 0. key stands for all else that a walk starts from.
 */
uint64_t memo_find(struct memo *memo, uint64_t key, struct window stack);

/* False if another thread is learning. Otherwise memo_finish() must follow. */
bool memo_begin(struct memo *memo, struct trail *trail, uint64_t key, struct window stack);

/* The walk depends on the return address, or on the pointer into the stack, that lies at addr. */
void trail_add_code(struct trail *trail, uintptr_t addr, uintptr_t word);
void trail_add_pointer(struct trail *trail, uintptr_t addr, uintptr_t word);

/* An answer of 0 is not kept. */
void memo_finish(struct trail *trail, uint64_t answer);

#endif
