/*
 * Tells of blocks as they come and go, by comparing the model's with a copy. So it has no rule of
 * its own on what an event does, and cannot disagree with the model.
 */
#ifndef MEMTOP_EXPORT_REPLAY_BLOCKS_H
#define MEMTOP_EXPORT_REPLAY_BLOCKS_H

#include "export/replay.h"

/* Grows the list to hold it. */
struct replayed_process *replay_process(struct replay *replay, uint32_t process);

void replay_blocks_restate(struct replay *replay);
void replay_blocks_release(struct replay *replay, uint32_t process, enum departure why);

/* Call once the model has had replay->event. was_sharing: its process had shared handles before. */
void replay_blocks_follow(struct replay *replay, enum record_type type, bool was_sharing);

void replay_each_life(const struct replay *replay,
		      void (*visit)(const struct replayed_life *, void *), void *context);

#endif
