/* A block's life under --ops: which operator made it, which used it, and where it was freed. */
#ifndef MEMTOP_MODEL_LIFE_H
#define MEMTOP_MODEL_LIFE_H

#include <stdbool.h>
#include <stdint.h>

#include "util/table.h"
#include "util/vec.h"

#define MAX_TOUCHES 12 /* of one block: the first few, and the latest */
#define FIRST_TOUCHES_KEPT 4

/* One operator's dealings with a block. Also its allocation and its free, with no flags. */
struct touch {
	uint64_t time_ns;
	uint32_t name;	 /* a string: the operator, or 0 outside any */
	uint32_t stack;	 /* of its caller */
	uint32_t tensor; /* a string: the dtype and the shape */
	uint32_t flags;	 /* enum access_flag */
};

/* Recordings hold these numbers. */
enum life_state {
	LIFE_UNJUDGED,
	LIFE_NASCENT,  /* the operator that made it has not ended */
	LIFE_STRAY,    /* made outside any operator, and not yet seen as a tensor */
	LIFE_BLANK,    /* made from no other tensor on its device, and not yet used */
	LIFE_COMPUTED, /* made from others, and not yet used */
	LIFE_USED,
	LIFE_STATE_COUNT,
};

/* Why a block gets no verdict, or no further one. Recordings hold these numbers. */
enum doubt {
	DOUBT_NONE,
	DOUBT_UNWATCHED, /* it was there while operators were not watched */
	DOUBT_BLIND,
	DOUBT_ESCAPED,
	DOUBT_PRIVATE, /* an operator's own, which is no tensor of the program's */
	DOUBT_DRIVER,  /* outside any pool, where copies are not seen */
	DOUBT_FORKED,
	DOUBT_COUNT,
};

struct life {
	uint64_t addr;
	uint64_t serial; /* among the marks, so it tells what came first; never 0 */
	int64_t size;
	uint32_t pid, tid, step;
	uint16_t device;
	uint8_t source;
	uint8_t is_freed;
	struct touch birth, death;
	VEC(struct touch) touches;
	uint64_t touch_count; /* those that are no longer listed too */
	uint64_t last_call;   /* the serial of the operator of the last one */

	uint8_t state, doubt;
	uint8_t verdicts; /* a mask of enum waste_kind */
	uint8_t is_output;
	uint32_t users;			/* operators that have it now */
	uint64_t site;			/* the key of its struct waste_site, or 0 */
	uint64_t birth_mark, rest_mark; /* each while it is open, else 0 */
	struct touch rest;		/* what had it last, as of its end */
	uint64_t rest_calls;		/* its process's counts at that time */
	int64_t rest_allocated, rest_freed;
};

/* A process's live blocks, found by any address in them. */
struct lives {
	struct table by_start;
	struct table cells;
	uint64_t size_classes; /* a mask of those that there have been */
};

void lives_init(struct lives *lives);
void lives_free(struct lives *lives);

/* There must be none at addr, which is not 0. Adding and removing move the others. */
struct life *lives_add(struct lives *lives, uint64_t addr, int64_t size);
void lives_remove(struct lives *lives, struct life *life); /* leaves its touches to the caller */
struct life *lives_around(const struct lives *lives, uint64_t addr);

/* The addresses, oldest block first. The caller frees them. */
uint64_t *lives_in_order(const struct lives *lives);

/* Further touches by one call add only their flags. */
void life_add_touch(struct life *life, uint64_t call, const struct touch *touch);

#endif
