/* A run of records as bytes: the content of a chunk of events, or a keyframe's definitions. */
#ifndef MEMTOP_STORE_RECORDS_H
#define MEMTOP_STORE_RECORDS_H

#include "store/column_blocks.h"
#include "store/column_defs.h"

/* All that a record is stored relative to. It is too large for a thread's stack. */
struct record_history {
	struct record_context rows;
	struct def_history defs;
	struct block_history blocks;
};

/* All zero is empty. */
struct record_writer {
	size_t bytes; /* in all the columns */
	struct buf columns[COLUMN_COUNT];
	struct codec codecs[COLUMN_COUNT]; /* that write to those */
	struct record_history history;
	struct block_index index;
};

void records_put(struct record_writer *writer, const struct record *records, size_t count);

/* Appends the run, and starts another. */
void records_finish(struct record_writer *writer, struct buf *out);

void record_writer_free(struct record_writer *writer);

/* Of any format. All zero has no records. */
struct record_reader {
	bool has_columns;
	bool failed; /* the rest makes no sense */
	struct codec columns[COLUMN_COUNT];
	struct record_history history;
};

/* The bytes must outlast the reading. */
void records_open(struct record_reader *reader, const void *bytes, size_t len);

/* Whether there is more to get, if only a failure. */
static inline bool records_remain(const struct record_reader *reader)
{
	const struct codec *column =
		&reader->columns[reader->has_columns ? COLUMN_FORMS : COLUMN_ROWS];

	return column->at < column->end && !reader->failed;
}

/* While some remain. False if it fails. The record is good until the next, as codec_record()'s. */
bool records_get(struct record_reader *reader, struct record *record);

#endif
