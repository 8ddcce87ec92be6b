/* Stacks and owners as msmemscope writes them. */
#ifndef MEMTOP_EXPORT_MEMSCOPE_TEXTS_H
#define MEMTOP_EXPORT_MEMSCOPE_TEXTS_H

#include "export/replay.h"

/* The texts of recent stacks. All zero is empty. */
struct memscope_texts {
	struct buf all;
	VEC(uint32_t) starts; /* in `all`, by the ids of replay_stacks */
	uint64_t generation;
};

/* The two columns of a stack, good until the next call. */
void memscope_stack_texts(struct memscope_texts *texts, struct replay *replay, uint32_t stack,
			  const char **python, const char **native);
void memscope_texts_free(struct memscope_texts *texts);

/* "PTA", "HAL"; NULL for blocks that would count twice. */
const char *memscope_type(const struct tally_key *key);

/* "PTA@model@weight", "CANN@HCCL" */
void memscope_put_owner(struct buf *out, struct replay *replay, const struct tally_key *key);

#endif
