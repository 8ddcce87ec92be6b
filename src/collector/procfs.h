/* What /proc says about processes and the host. Any of it may block, or find the process gone. */
#ifndef MEMTOP_COLLECTOR_PROCFS_H
#define MEMTOP_COLLECTOR_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

/* In clock ticks since boot. 0 if it is gone, a zombie, or on its way out. */
uint64_t procfs_start_time(pid_t pid);

bool procfs_rss(pid_t pid, int64_t *rss, int64_t *anonymous);
bool procfs_host_memory(int64_t *total, int64_t *available);

enum presence {
	VARIABLE_ABSENT,
	VARIABLE_PRESENT,
	VARIABLE_UNSURE, /* it is in mid-exec, and has no environment just now */
};

/* Whether it was started with this NAME=VALUE in its environment. */
enum presence procfs_find_variable(pid_t pid, const char *variable);

/* Its arguments, each ended by a zero, become one line. To be freed. */
char *procfs_command(pid_t pid);
char *command_from_arguments(const char *arguments, size_t len);

struct data_file {
	char *path;
	int64_t mapped, resident; /* the second is UNKNOWN unless smaps was read */
	bool is_code;
};

struct mappings {
	VEC(struct data_file) files;
	bool has_ring;
};

/* The large files that it has mapped, code aside. smaps walks its page tables, and is slow. */
bool procfs_mappings(pid_t pid, bool with_resident, struct mappings *mappings);
void mappings_free(struct mappings *mappings);

#endif
