/* Several runs of bytes as one. Numbers of one kind compress far better among themselves. */
#ifndef MEMTOP_STORE_COLUMNS_H
#define MEMTOP_STORE_COLUMNS_H

#include "store/codec.h"

/* Appends. */
void columns_join(struct buf *out, const struct buf *columns, size_t count);

/* Whether the bytes start as joined columns do, and as no record does. */
bool columns_are_in(const void *bytes, size_t len);

/* Makes a reader for each of the first so many. False unless they are all there. */
bool columns_split(struct codec *columns, size_t count, const void *bytes, size_t len);

/* Whether each was read to its end, without a failure. */
bool columns_are_used_up(const struct codec *columns, size_t count);

#endif
