/* The caching allocator's policy: sizes, what to reuse, and dealings with the runtime. */
#ifndef SIMNPU_SEGMENTS_H
#define SIMNPU_SEGMENTS_H

#include "blocks.h"

/* Reads PYTORCH_NPU_ALLOC_CONF. Call it before anything else here. */
void segments_configure(void);

/* These two claim a block of at least this size. The second returns an ACL error. */
struct block *segments_reuse(struct pool *pool, uint64_t size);
int segments_grow(struct pool *pool, uint64_t size, struct block **out);

/* In an expandable segment, 2 MiB or more start at a multiple of 16 KiB if there is room. */
struct block *segments_align(struct block *block, uint64_t size);

/* Returns the end of a claimed block to the cache, if it is worth keeping apart. */
void segments_trim(struct block *block, uint64_t size);

/* Releases segments above max_split_size_mb. True if that made room for this size. */
bool segments_release_oversize(struct pool *pool, uint64_t size);

/* Releases every segment, or piece of one, that holds no live block. */
void segments_release_cached(struct pool *pool);

#endif
