/* The table that tells an owner from one frame. */
#ifndef MEMTOP_ANALYSIS_OWNER_RULES_H
#define MEMTOP_ANALYSIS_OWNER_RULES_H

#include "model/defs.h"

enum owner_kind {
	OWNER_OTHER,
	OWNER_WEIGHTS,
	OWNER_GRADIENTS,
	OWNER_OPTIMIZER,
	OWNER_ACTIVATIONS,
	OWNER_KV_CACHE,
	OWNER_COMMUNICATION,
	OWNER_WORKSPACE,
	OWNER_KIND_COUNT,
};

/* OWNER_OTHER if the frame says nothing. */
enum owner_kind owner_of_frame(const struct defs *defs, const struct frame *frame);

bool is_file_of_weights(const char *path);

#endif
