/* A thread that copies, studies and frees large models, so that no key waits for that. */
#ifndef MEMTOP_TUI_AIDE_H
#define MEMTOP_TUI_AIDE_H

#include "model/model.h"
#include "util/worker.h"

/* One that gives way to keys and seeks. Its backlog may begin at 1. */
struct worker *modest_worker_new(void);

/* All zero does everything at once, on the caller's thread. */
struct aide {
	/* For a model with so many tallies and blocks it takes its time; or 0. Whoever sets this
	 * must change no model while aide_is_reading(). */
	size_t least_size;

	struct worker *worker;	       /* NULL until it is needed */
	VEC(struct study *) studies;   /* that wait their turns */
	bool has_begun;		       /* the first of them */
	VEC(struct model *) discarded; /* during those */
};

/* The first member of a heap-allocated structure, which is freed once it is finished. */
struct study {
	struct task task; /* its work reads models, and changes none; finish is the aide's */
	/* On the owner's thread, while no other study is under way. The first may be NULL. */
	void (*begin)(struct study *study);
	void (*finish)(struct study *study);
	struct aide *aide;
};

bool aide_is_for(const struct aide *aide, const struct model *model);

/* Unless the aide is for that model, it is finished when this returns. */
void aide_study(struct aide *aide, const struct model *model, struct study *study);

/* Finishes a study that is done by then, and begins the next. True if any is left. */
bool aide_is_reading(struct aide *aide, uint64_t patience_ns);

/* Frees a model, once nothing reads it. Accepts NULL. */
void aide_discard(struct aide *aide, struct model *model);

void aide_free(struct aide *aide); /* waits for it all */

/* A model as it was at one instant. All zero is none. */
struct keepsake {
	const struct model *model; /* the original until the copy is ready. NULL if that fails */
	struct model *copy;
	struct copying *copying; /* or NULL */
};

/* The first replaces what it held. A keepsake must not move. */
void keepsake_take(struct keepsake *keepsake, struct aide *aide, const struct model *model,
		   bool with_blocks);
void keepsake_drop(struct keepsake *keepsake, struct aide *aide);

#endif
