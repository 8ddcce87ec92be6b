/* Allocations and frees by column. They are most of any recording, so this is the fast path. */
#ifndef MEMTOP_STORE_COLUMN_BLOCKS_H
#define MEMTOP_STORE_COLUMN_BLOCKS_H

#include "model/record.h"
#include "store/codec.h"
#include "store/column_names.h"

#define RECENT_BLOCKS 16384
#define BLOCK_INDEX_BITS 16
#define NEW_STACKS 256
#define STACK_HABITS 4096

/* What writer and reader both know of the events so far. Events are numbered from 1. */
struct block_history {
	struct event settings[2];  /* of frees and of allocations: the fields that seldom change */
	uint64_t time;		   /* in RECORD_TIME_UNIT_NS */
	uint64_t strange_addrs[2]; /* the last of each that no recent event had */
	uint64_t fresh_end;	   /* where a block after that allocation would start */
	uint32_t count, named;	   /* events, and the one whose address the last free had */
	uint32_t stack;		   /* the last allocation's */
	/* Those that were defined with no event in between, after so many events. */
	uint32_t new_stacks[NEW_STACKS], new_count, new_used, new_after;
	uint32_t ticks; /* the last byte of them */
	struct habit {
		uint32_t size, next_stack;
	} habits[STACK_HABITS];

	/* Only what has been written is read, so a reset leaves these. */
	struct recent_block {
		uint64_t addr;
		uint32_t size;
	} recent[RECENT_BLOCKS];
};

/* The writer's way to the last event with an address. Any content will do. */
struct block_index {
	uint16_t events[1 << BLOCK_INDEX_BITS];
};

void block_history_reset(struct block_history *history);
void block_history_note_stack(struct block_history *history, uint32_t id);

static inline bool record_is_of_block(const struct record *record)
{
	return record->type == RECORD_BLOCK_ALLOC || record->type == RECORD_BLOCK_FREE;
}

/* Puts the first few, as far as they are of blocks. Returns how many. */
size_t column_put_blocks(struct buf *columns, struct block_history *history,
			 struct block_index *index, const struct record *records, size_t count);

/* For a form from FORM_SETTING up, which has been read. False if the columns make no sense. */
bool column_get_block(struct codec *columns, struct block_history *history, unsigned form,
		      struct record *record);

#endif
