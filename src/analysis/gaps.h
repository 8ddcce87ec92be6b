/* The map of a pool as it is now: its segments, their blocks and gaps, and who pins them. */
#ifndef MEMTOP_ANALYSIS_GAPS_H
#define MEMTOP_ANALYSIS_GAPS_H

#include "analysis/holders.h"
#include "model/carving.h"

struct pool_names {
	VEC(struct pool_name) all; /* by process, then source */
};

/* The pools that have segments on a device. pid may be 0 for all. Replaces the list. */
void gaps_list_pools(struct pool_names *pools, const struct model *model, unsigned device,
		     uint32_t pid);

/* A site whose blocks keep mostly empty segments from going back to the driver. */
struct pinner {
	/* Its amount is of those blocks alone. Its identity is site_identity(). */
	struct holder holder;
	int64_t segments; /* or pieces of expandable ones */
	int64_t pinned;	  /* the free bytes in them */
};

struct pinners {
	VEC(struct pinner) all; /* most pinned bytes first */
};

/* Sums pins by site. Replaces the list. */
void pinners_find(struct pinners *pinners, struct site_cache *sites, const struct model *model,
		  const struct pins *pins);

/* "212 blocks (53.0 MiB) from infer.py:88 step keep 101 segments from being released." */
void pinner_put_sentence(struct buf *out, const struct model *model, const struct pinner *pinner,
			 bool in_pieces);

/* All zero is empty. */
struct gaps {
	struct pool_name pool;
	struct carving carving; /* the segments, the blocks and the totals */
	struct pinners pinners;
	bool is_expandable;
};

/* Replaces what it held. It sorts the pool's live blocks, so keep it from redraw to redraw. */
void gaps_find(struct gaps *gaps, struct site_cache *sites, const struct model *model,
	       struct pool_name pool);
void gaps_free(struct gaps *gaps);

/* A block or a gap. All zero is before a segment's first. */
struct stretch {
	uint64_t start;
	int64_t size;
	const struct block *block; /* NULL for a gap */
	uint32_t blocks_passed;
};

/* Steps through a segment from its start, leaving no byte out. False after the last. */
bool gaps_next(const struct gaps *gaps, const struct pool_segment *segment,
	       struct stretch *stretch);

#endif
