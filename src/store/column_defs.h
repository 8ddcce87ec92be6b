/* Frames, traces and stacks by column. Each function both writes and reads, as a codec does. */
#ifndef MEMTOP_STORE_COLUMN_DEFS_H
#define MEMTOP_STORE_COLUMN_DEFS_H

#include "store/column_names.h"
#include "store/record_codec.h"

#define FRAME_HABITS 8192

/* What writer and reader both know of the definitions so far. All zero is none. */
struct def_history {
	uint32_t ids[DEF_KIND_COUNT]; /* the newest of each kind */
	uint32_t trace_before;	      /* the one before the newest */
	struct frame frames[FRAME_KIND_COUNT];
	struct stack stack;
	uint32_t old_native;		   /* the last that a stack had, and that was not new */
	uint32_t new_frame;		   /* the last that a trace had, of those that were new */
	uint32_t callees[FRAME_HABITS][2]; /* the last two frames that were next inside one */
};

void column_frame(struct codec *columns, struct def_history *history, struct record *record);

/* The context holds the recent traces. False if the columns make no sense. */
bool column_trace(struct codec *columns, struct def_history *history,
		  struct record_context *context, struct record *record);

unsigned column_stack_form(const struct def_history *history, const struct stack *stack);
void column_stack(struct codec *columns, struct def_history *history, unsigned form,
		  struct record *record);

#endif
