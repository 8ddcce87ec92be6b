/*
 * Turns a process's mmap, munmap, mremap and realloc into blocks that come and go whole. What is
 * left of a mapping that was cut becomes blocks of its own, with the same stack.
 */
#ifndef MEMTOP_COLLECTOR_HEAP_CALLS_H
#define MEMTOP_COLLECTOR_HEAP_CALLS_H

#include "collector/journal.h"
#include "ipc/heap.h"

struct host_range {
	uint64_t start, end;
	uint32_t stack; /* only once it has been taken away; until then the model has it */
	uint8_t call; /* the enum heap_call that made it, or HEAP_RESIZE for a block of malloc's */
	uint8_t pages;
};

struct host_ranges {
	VEC(struct host_range) all;
};

/* All zero is empty. */
struct heap_calls {
	struct host_ranges maps; /* highest first, as the kernel hands them out, and apart */
	struct table taken;	 /* by thread, what its last resize or unmap took away */
	bool is_unseen;		 /* the process has a malloc that comes before the hook's */
	int64_t inherited;	 /* the surveyor's: anonymous bytes that it had at its fork */
};

/* A WIRE_HEAP_CALL. False if it makes no sense. */
bool heap_calls_take(struct heap_calls *calls, struct journal *journal, const struct event *event);

/* A WIRE_RIVAL of the heap's. */
void heap_calls_give_up(struct heap_calls *calls, struct journal *journal,
			const struct event *event);

void heap_calls_keep(const struct heap_calls *calls, struct reach *reach);
void heap_calls_free(struct heap_calls *calls);

#endif
