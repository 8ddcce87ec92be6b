/*
 * The stacks of a replay, with the names that their native frames were given only later. They are
 * copied to a model of their own, on which any analysis of stacks works.
 */
#ifndef MEMTOP_EXPORT_REPLAY_STACKS_H
#define MEMTOP_EXPORT_REPLAY_STACKS_H

#include "analysis/owners.h"

struct replay_stacks {
	struct model *model; /* it has definitions only */
	struct site_cache sites;
	struct owner_cache owners;
	uint64_t generation; /* when this rises, its ids mean other things */

	const struct defs *later;
	struct table named; /* the later frames, by module and offset */
	struct intern strings;
	VEC(uint32_t) stacks, traces, frames; /* its ids, by the replay's */
};

void replay_stacks_init(struct replay_stacks *stacks, const struct defs *later);
void replay_stacks_free(struct replay_stacks *stacks);

/* Call when the replay's ids come to mean other things, and when one frame gets its name. */
void replay_stacks_reset(struct replay_stacks *stacks);
void replay_stacks_rename(struct replay_stacks *stacks, uint32_t frame);

/* The id in stacks->model of a stack in defs. */
uint32_t replay_stacks_copy(struct replay_stacks *stacks, const struct defs *defs, uint32_t stack);

#endif
