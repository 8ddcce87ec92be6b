/* The last state of one device in a PyTorch snapshot: segments, tiled by blocks and gaps. */
#ifndef MEMTOP_EXPORT_TORCH_SEGMENTS_H
#define MEMTOP_EXPORT_TORCH_SEGMENTS_H

#include "export/torch_words.h"

/* A block, or what lies under blocks. */
struct torch_region {
	uint64_t addr;
	int64_t size;
	uint32_t frames; /* a memo */
	bool is_mapped;	 /* a piece of an expandable segment */
	bool is_own;	 /* no range of the driver's: it is there for one block */
};

struct torch_regions {
	VEC(struct torch_region) all;
};

/* Appends to the list that is open, and sorts the blocks. Returns how many lay in no segment. */
size_t torch_put_segments(struct export_job *job, struct torch_words *words, unsigned index,
			  const struct table *segments, struct torch_regions *blocks);

#endif
