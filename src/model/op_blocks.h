/* Blocks as they come, are touched and go under --ops. For the model's own files. */
#ifndef MEMTOP_MODEL_OP_BLOCKS_H
#define MEMTOP_MODEL_OP_BLOCKS_H

#include "model/operators.h"

/* In each, thread is NULL unless the event's thread is inside an operator. */
void op_block_alloc(struct model *model, struct watcher *watcher, struct op_thread *thread,
		    const struct event *event);
void op_block_free(struct model *model, struct watcher *watcher, struct op_thread *thread,
		   const struct event *event, bool is_drivers);
void op_block_access(struct model *model, struct watcher *watcher, struct op_thread *thread,
		     const struct event *event);

/* The thread's outermost operator ends, and lets go of its blocks. */
void op_blocks_release(struct model *model, struct watcher *watcher, struct op_thread *thread);

/* The watch begins, and gives a life to the blocks that are already there; or it ends. */
void op_blocks_adopt(struct model *model, struct watcher *watcher);
void op_blocks_abandon(struct model *model, struct watcher *watcher);

/* The process has ended. */
void op_blocks_bury(struct model *model, struct watcher *watcher);

#endif
