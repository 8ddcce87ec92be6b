/* The {node}, {rank} and so on of -o, which keep the files of several nodes apart. */
#ifndef MEMTOP_CLI_PLACEHOLDERS_H
#define MEMTOP_CLI_PLACEHOLDERS_H

#include <stdbool.h>

/* The path, to be freed. NULL after a complaint. */
char *placeholders_fill(const char *pattern, const char *job_name);

/* Whether two launches on one machine may get different paths from it. */
bool placeholders_vary(const char *pattern);

#endif
