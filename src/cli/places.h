/* Where memtop's files are. Each result is to be freed; NULL means that it has complained. */
#ifndef MEMTOP_CLI_PLACES_H
#define MEMTOP_CLI_PLACES_H

#include <stdbool.h>
#include <stddef.h>

#define ENV_SOCKET_ROOT "MEMTOP_TMPDIR"
#define ENV_DIRECTORY "MEMTOP_DIR"

/*
 * The hook's builds, each with only the stand-ins that its options need: by --ops, then by --heap.
 * All end as HOOK_FILE does, so whatever knows that name knows them.
 */
#define HOOK_BUILDS 4
extern const char *const hook_builds[HOOK_BUILDS];

/* This user's own directories, made if need be. chosen is --dir, or NULL. */
char *socket_directory(void);
char *data_directory(const char *chosen);

/* The same, but a chosen one is not made, and may be missing or read-only. */
char *data_directory_to_read(const char *chosen);

/* A file that ships with memtop, found from the program itself so that the tree can be moved. */
char *installed_file(const char *relative);

/* The same, for one that not every package has. NULL, in silence, if it is not there. */
char *installed_file_if_any(const char *relative);

char *absolute_path(const char *path);

/* "infer.py-20261225-111344-4102": the start of a name that only this launch has. */
char *kept_file_stem(const char *job_name);

/* That of the last launch with this name that left one. NULL, in silence, if none did. */
char *newest_kept_recording(const char *job_name);

/* Deletes the oldest kept files of jobs that have ended, down to 200 files and 1 GiB. */
void prune_kept_files(const char *path);

#endif
