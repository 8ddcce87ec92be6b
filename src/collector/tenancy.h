/*
 * Which of a device's tenants are not the job's. The driver's pids may be ours, or those of a host
 * outside our container, where they can also collide with ours. In doubt there is no answer. No
 * I/O.
 */
#ifndef MEMTOP_COLLECTOR_TENANCY_H
#define MEMTOP_COLLECTOR_TENANCY_H

#include "collector/monitor.h"
#include "ipc/clock.h"
#include "util/vec.h"

/* A process of the job opens a device, and so is listed, a while before it first allocates. */
#define PROBATION_NS (3 * SECOND)

/* What a tenant's pid stands for here, if it is taken as one of ours. */
enum namesake {
	NAMESAKE_NONE, /* no process, or one that cannot be using a device */
	NAMESAKE_JOB,
	NAMESAKE_STRANGER,
};

/* A process of the job that holds memory on the device, by our own books. */
struct stake {
	uint32_t process;
	pid_t pid;
	int64_t bytes;
};

struct census {
	const struct reading *reading;
	const enum namesake *namesakes; /* one for each tenant */
	const struct stake *stakes;
	size_t stake_count;
	bool is_quiet; /* the job made no driver call since the reading began */
	uint64_t time_ns;
};

struct known_tenant {
	struct tenant tenant; /* its bytes are those of the last quiet reading */
	uint64_t since_ns;
};

/* The tenants that one process of the job may be. */
struct claim {
	struct stake stake;
	VEC(pid_t) pids;
};

/* What earlier readings of one device have shown. All zero is empty. */
struct tenancy {
	VEC(struct known_tenant) known;
	VEC(struct claim) claims;
};

enum tenancy_answer {
	TENANCY_UNKNOWN,
	TENANCY_BY_PID,	    /* the pids are ours */
	TENANCY_BY_CONDUCT, /* they are not: the job's were told by when they came and grew */
};

/* Unless the answer is TENANCY_UNKNOWN, sets is_stranger for each tenant. */
enum tenancy_answer tenancy_judge(struct tenancy *tenancy, const struct census *census,
				  bool *is_stranger);

/* Whether that tenant has been told to be one particular process of the job. */
bool tenancy_is_own(const struct tenancy *tenancy, pid_t pid);
void tenancy_free(struct tenancy *tenancy);

#endif
