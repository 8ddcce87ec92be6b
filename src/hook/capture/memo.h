/*
 * Recognises a native stack without walking it. A walk depends only on where it starts and on some
 * words of the stack, and each word decides where the next lies. The memo keeps those words as a
 * trie, innermost first, so a lookup reads what the walk would, in loads that do not wait for each
 * other, and takes as long for one of a thousand similar stacks as for one of two.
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

#define MEMO_CELLS (1u << 18)	   /* 3 MiB */
#define MEMO_EDGE_BITS 15	   /* 256 KiB */
#define MEMO_MAX_TRAIL_CELLS 4096u /* of one stack */

/* Zeroed, it is empty. When it is full it is emptied. */
struct memo {
	_Atomic uint64_t clearings;
	_Alignas(64) atomic_bool is_learning;
	uint32_t used_cells, used_edges;

	/* From a cell whose word was another, to the run of cells that starts with that word. */
	_Alignas(64) _Atomic uint64_t edges[1 << MEMO_EDGE_BITS];
	/* A cell is a word and its place. A run ends at the place 0, whose word is the answer. */
	_Atomic uint64_t words[MEMO_CELLS];
	_Atomic uint32_t places[MEMO_CELLS];
};

/* The words that one walk depends on, gathered in the memo's free cells. */
struct trail {
	struct memo *memo;
	struct window stack;
	uint32_t first, next;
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
