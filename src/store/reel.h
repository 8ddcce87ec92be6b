/*
 * The file under a recorder. With a capacity it wraps around, but never onto its newest keyframe or
 * the events since, so it can be opened wherever a write is cut off.
 */
#ifndef MEMTOP_STORE_REEL_H
#define MEMTOP_STORE_REEL_H

#include <errno.h>

#include "store/chunk.h"

#define REEL_TOO_SMALL ENOBUFS

/* Places count the bytes after the preamble, and go on rising from lap to lap. */
struct reel {
	int fd;
	uint64_t lap_bytes;
	bool is_file, has_preamble, has_wrapped;
	uint64_t head;
	uint64_t base, base_end; /* of the newest keyframe, or else of the very first chunk */
};

/* fd is empty, or a pipe. A capacity of 0 means none. */
struct reel reel_make(int fd, int64_t capacity_bytes);

/* Each takes whole chunks, and writes all or none. Returns 0 or a negative errno. */
int reel_put_events(struct reel *reel, const struct buf *chunks);

/* The last keyframe of all may take the place of everything, if it fits in no other way. */
int reel_put_keyframe(struct reel *reel, const struct buf *chunks, bool is_last);

#endif
