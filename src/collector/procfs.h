/* What /proc says about processes and the host. Any of it may block, or find the process gone. */
#ifndef MEMTOP_COLLECTOR_PROCFS_H
#define MEMTOP_COLLECTOR_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "ipc/socket.h"
#include "util/vec.h"

struct identity {
	uint64_t start_time; /* in clock ticks since boot; 0 if it is gone, or on its way out */
	pid_t parent;
	bool is_fork; /* it has not called exec */
};

/* False in a pid namespace that has kept another's /proc. Only who is alive is known then. */
bool procfs_is_ours(void);

struct identity procfs_identity(pid_t pid);
uint64_t procfs_start_time(pid_t pid);

bool procfs_rss(pid_t pid, int64_t *rss, int64_t *anonymous);
int procfs_longest_backlog(void); /* that a listening socket can have */
bool procfs_host_memory(int64_t *total, int64_t *available);

/* What a process was started with. */
struct variables {
	int rank;	 /* -1 for none */
	uint32_t launch; /* 0 for none */
	enum {
		VARIABLES_OF_NO_JOB,
		VARIABLES_UNSURE, /* it is in mid-exec, and has no environment just now */
		VARIABLES_OF_A_JOB,
	} kind;
	char socket_path[SOCKET_PATH_BYTES];
};

struct variables procfs_variables(pid_t pid);

/* Its arguments, each ended by a zero, become one line. To be freed. */
char *procfs_command(pid_t pid);
char *command_from_arguments(const char *arguments, size_t len);

/* The same, but in mid-exec, when it has no arguments, its program's name. */
char *procfs_command_or_name(pid_t pid);

struct data_file {
	char *path;
	int64_t mapped, resident; /* the second is UNKNOWN unless smaps was read */
	bool is_code;
};

struct mappings {
	VEC(struct data_file) files;
	bool has_ring, has_hook, has_driver;
};

/* The large files that it has mapped, code aside. smaps walks its page tables, and is slow. */
bool procfs_mappings(pid_t pid, bool with_resident, struct mappings *mappings);
void mappings_free(struct mappings *mappings);

#endif
