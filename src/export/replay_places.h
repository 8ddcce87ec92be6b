/* Finds the live pool block that an address lies in. */
#ifndef MEMTOP_EXPORT_REPLAY_PLACES_H
#define MEMTOP_EXPORT_REPLAY_PLACES_H

#include "export/replay.h"

/* All zero is empty. It costs nothing until the first search. */
struct replay_places {
	void *root;
	bool is_kept;
};

/* Call as a block arrives, and as it departs. */
void replay_places_add(struct replay_places *places, const struct replayed_life *life);
void replay_places_remove(struct replay_places *places, const struct replayed_life *life);

/* The innermost: a nested pool's, a pool's, else the driver's. NULL if there is none. */
const struct replayed_life *replay_places_find(struct replay_places *places, struct replay *replay,
					       uint32_t process, uint64_t addr);

#endif
