/* A growing array. All zero is empty; growth moves the items. */
#ifndef MEMTOP_UTIL_VEC_H
#define MEMTOP_UTIL_VEC_H

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define VEC(type)             \
	struct {              \
		type *items;  \
		size_t count; \
		size_t room;  \
	}

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

/* Sets the count. New items are zero. */
#define vec_resize(vec, wanted)                                                           \
	((vec)->items = vec_resize_raw((vec)->items, &(vec)->count, &(vec)->room, wanted, \
				       vec_item_size(vec)))

/* Appends a zeroed item and gives its address. */
#define vec_add(vec) (vec_resize(vec, (vec)->count + 1), &(vec)->items[(vec)->count - 1])

#define vec_append(vec, from)                                                                    \
	((vec)->items = vec_append_raw((vec)->items, &(vec)->count, &(vec)->room, (from)->items, \
				       (from)->count, vec_item_size(vec)))

#define vec_copy(vec, from) ((vec)->count = 0, vec_append(vec, from))

#define vec_insert(vec, at)                 \
	(vec_resize(vec, (vec)->count + 1), \
	 vec_open_raw((vec)->items, (vec)->count, at, vec_item_size(vec)), &(vec)->items[at])

#define vec_remove(vec, at) vec_close_raw((vec)->items, &(vec)->count, at, vec_item_size(vec))

#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, vec_item_size(vec), compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->room = 0)

/* NOLINTBEGIN(bugprone-macro-parentheses): item is a name being declared. */
#define vec_each(item, vec)                                  \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void *vec_resize_raw(void *items, size_t *count, size_t *room, size_t wanted,
				   size_t size)
{
	if (wanted > *room || !items) {
		*room = wanted > *room * 2 ? wanted : *room * 2;
		items = xrealloc(items, *room, size);
	}
	if (wanted > *count)
		memset((char *)items + *count * size, 0, (wanted - *count) * size);
	*count = wanted;
	return items;
}

static inline void *vec_append_raw(void *items, size_t *count, size_t *room, const void *more,
				   size_t more_count, size_t size)
{
	size_t before = *count;

	if (!more_count)
		return items;
	*count += more_count; /* so that nothing is zeroed */
	items = vec_resize_raw(items, count, room, *count, size);
	memcpy((char *)items + before * size, more, more_count * size);
	return items;
}

static inline void vec_open_raw(void *items, size_t count, size_t at, size_t size)
{
	char *item = (char *)items + at * size;

	memmove(item + size, item, (count - 1 - at) * size);
	memset(item, 0, size);
}

static inline void vec_close_raw(void *items, size_t *count, size_t at, size_t size)
{
	char *item = (char *)items + at * size;

	memmove(item, item + size, (--*count - at) * size);
}

#endif
