/* Which format `memtop export` writes, and where to. Each function that fails has complained. */
#ifndef MEMTOP_CLI_EXPORT_TARGET_H
#define MEMTOP_CLI_EXPORT_TARGET_H

#include "export/export.h"

/* By the name that was typed, or if that is NULL, by the path's ending. NULL on failure. */
const struct export_format *export_format_find(const char *name, const char *path);

struct export_target {
	char *path; /* to be freed. NULL for stdout, a pipe or a device */
	int fd;
};

/* path is a file, "-", or a directory or NULL, in which the file gets a name from the job. */
bool export_target_open(struct export_target *target, const struct export_format *format,
			const char *path, const struct model *model);

/* Keeps the file unless err is set. -ECANCELED stands for a failure that has been told. */
bool export_target_close(struct export_target *target, int err);

/* Whether Insight would take a database by that path's name. */
bool export_suits_insight(const char *path);

#endif
