/*
 * Where a recording's chunks are, from their headers alone, in the order of the stream. That is not
 * the order of the file once a flight recorder has wrapped around.
 */
#ifndef MEMTOP_STORE_CATALOG_H
#define MEMTOP_STORE_CATALOG_H

#include <sys/types.h>

#include "store/chunk.h"
#include "util/vec.h"

/* Chunks that follow one another in the file and in the stream: events, or of one keyframe. */
struct run {
	struct chunk first, last;
	off_t start, last_start;
	uint64_t count;
	uint64_t end_ns; /* of events: the last one's time, or 0 until someone has looked */
};

struct catalog {
	int fd;
	char *path;
	uint32_t version;
	off_t bytes;
	VEC(struct run) runs; /* by sequence, a keyframe before the events of its number */
	bool is_rolling;      /* a flight recorder wrote it */
	struct compressor compressor;
	struct buf stored; /* the chunk that was last read, with its header */
};

/* The next chunk to read of a run. It stays good while runs come and go. */
struct bookmark {
	off_t at;
	uint16_t kind;
	uint64_t sequence;
};

/* NULL on failure, with a sentence in *why to be freed. A pipe is read to its end. */
struct catalog *catalog_open(const char *path, char **why);
void catalog_close(struct catalog *catalog); /* accepts NULL */

/* Costs what has changed, not the file's length. Like a failed read, it moves the runs. */
void catalog_refresh(struct catalog *catalog);

/* Whether the run starts a keyframe that has all its chunks. */
bool catalog_is_keyframe(const struct catalog *catalog, const struct run *run);

/* The first run of events that has this sequence or a later one, or NULL. */
struct run *catalog_events_from(const struct catalog *catalog, uint64_t sequence);

/* The place of one of a run's chunks of events. A hint, such as the last read's, saves a walk. */
struct bookmark catalog_find(struct catalog *catalog, const struct run *run, uint64_t sequence,
			     off_t hint);

/* Appends a chunk's content to raw, and moves the mark on. If it cannot, the chunk is struck off.
 */
bool catalog_read(struct catalog *catalog, struct bookmark *mark, struct buf *raw);

/* The same for a whole keyframe. It stops, and gives false, once raw is longer than most_bytes. */
bool catalog_read_keyframe(struct catalog *catalog, const struct run *run, struct buf *raw,
			   size_t most_bytes);

/* For a keyframe that turns out to make no model. */
void catalog_strike_keyframe(struct catalog *catalog, uint64_t sequence);

/* Reads chunks up to most_bytes of content, and so strikes off those that are damaged. */
void catalog_verify(struct catalog *catalog, size_t most_bytes);

static inline struct bookmark run_start(const struct run *run)
{
	return (struct bookmark){ run->start, run->first.kind, run->first.sequence };
}

static inline off_t run_end(const struct run *run)
{
	return run->last_start + CHUNK_HEADER_BYTES + run->last.stored_bytes;
}

#endif
