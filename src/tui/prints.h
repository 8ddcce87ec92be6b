/*
 * Fingerprints of stacks and sites, from their text. Ids differ between the present and an instant
 * read from the recording, and are reused in a long run, so what must last is kept by these.
 */
#ifndef MEMTOP_TUI_PRINTS_H
#define MEMTOP_TUI_PRINTS_H

#include "analysis/owners.h"
#include "analysis/path_cache.h"

#define PRINT_OF_NO_FRAMES 1
#define PRINT_OF_OTHER 3 /* the stacks that a long run folded */

/* Each is worked out once. All zero is empty. For one model only. */
struct prints {
	VEC(uint64_t) frames, stacks, sites;
	uint64_t renamings;
	struct site_cache site_cache;
	struct owner_cache owners;
	struct path_cache paths[2];	 /* folded, and unfolded */
	size_t prepared, prepared_paths; /* tallies... */
	uint64_t prepared_names;	 /* ...by the names of that time */
};

void prints_free(struct prints *prints);

/* Into empty ones, for a copy of the model: what its tallies' prints and owners take. */
void prints_copy(struct prints *prints, const struct prints *from);

/* Works out what the model's tallies will need, until that time on the monotonic clock. */
void prints_prepare(struct prints *prints, const struct model *model, uint64_t until_ns);

/* The same for their paths, once that is through. True if any that were known have been dropped. */
bool prints_prepare_paths(struct prints *prints, const struct model *model,
			  enum languages languages, uint64_t until_ns);

/* None is ever 0. */
uint64_t print_of_frames(struct prints *prints, const struct defs *defs, uint32_t id);

/* Of a row of the list of sites, and of the list of stacks. */
uint64_t print_of_site(struct prints *prints, const struct defs *defs, const struct tally_key *key);
uint64_t print_of_stack(struct prints *prints, const struct defs *defs,
			const struct tally_key *key);

uint64_t print_of_tally(struct prints *prints, const struct model *model, uint32_t tally);

/* The stack with those frames, which is most likely still `last`; or 0. */
uint32_t prints_find_stack(struct prints *prints, const struct defs *defs, uint64_t print,
			   uint32_t last);

/* An item of a table that leads from a tally's print to its id. */
struct printed_tally {
	uint64_t print;
	uint32_t id;
};

#endif
