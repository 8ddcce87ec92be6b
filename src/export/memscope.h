/* The rows of msmemscope's dump, which its CSV and its database share. */
#ifndef MEMTOP_EXPORT_MEMSCOPE_H
#define MEMTOP_EXPORT_MEMSCOPE_H

#include "export/export.h"

/* Its texts are valid UTF-8. Only the stacks have control characters, and those are newlines. */
struct memscope_row {
	int64_t id, time_ns;
	const char *event, *type, *name;
	uint32_t pid, tid;
	const char *device, *ptr;
	const char *python, *native;

	/* Pairs of a key and a value, each with its terminator. A value has no colon after a comma.
	 */
	struct buf attributes;
};

/* Steps through the attributes, from a NULL *key. False after the last. */
static inline bool memscope_next_attribute(const struct memscope_row *row, const char **key,
					   const char **value)
{
	size_t at = *key ? *value + strlen(*value) + 1 - row->attributes.data : 0;

	if (at >= row->attributes.len)
		return false;
	*key = row->attributes.data + at;
	*value = *key + strlen(*key) + 1;
	return true;
}

typedef void memscope_put(struct export_job *job, const struct memscope_row *row, void *context);

/* As in msmemscope's own, a block's first row comes with its last. Ids and times are in order. */
void memscope_each_row(struct export_job *job, memscope_put *put, void *context);

#endif
