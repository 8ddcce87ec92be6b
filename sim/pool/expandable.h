/* Segments that are a range of addresses, into which pieces of memory are mapped as needed. */
#ifndef SIMNPU_EXPANDABLE_H
#define SIMNPU_EXPANDABLE_H

#include "blocks.h"

/* Maps pieces until there is a block of this size, and claims it. Returns an ACL error. */
int expandable_grow(struct pool *pool, uint64_t size, struct block **out);

/* Gives back the whole pieces within a cached block. The block may be gone afterwards. */
void expandable_shrink(struct block *block);

#endif
