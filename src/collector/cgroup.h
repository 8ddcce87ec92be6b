/* A process's memory cgroup, of version 1 or 2, and the kernel's count of kills in it. */
#ifndef MEMTOP_COLLECTOR_CGROUP_H
#define MEMTOP_COLLECTOR_CGROUP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Tests set this to a folder that stands for "/", and whose proc/self stands for any process. */
#define CGROUP_TEST_ROOT "MEMTOP_TEST_ROOT"

struct cgroup {
	char *directory;  /* NULL if there is no memory controller: the whole host then */
	size_t mount_len; /* of the part of it that is the mount point */
	bool is_v2;
};

/* The line of /proc/PID/cgroup that counts, to be freed: "" for none, NULL if it is gone. */
char *cgroup_name_of(pid_t pid);

struct cgroup cgroup_open(const char *name);
void cgroup_close(struct cgroup *cgroup);

/* How many processes the OOM killer has ended there, or UNKNOWN. */
int64_t cgroup_kills(const struct cgroup *cgroup);

/* The lowest limit of the cgroup and those above it. */
struct cgroup_limit {
	int64_t bytes;	   /* 0 for none */
	int64_t available; /* counting the page cache that can be dropped, or UNKNOWN */
	bool was_reached;
};

struct cgroup_limit cgroup_limit(const struct cgroup *cgroup);

#endif
