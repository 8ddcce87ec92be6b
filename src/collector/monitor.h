/* A vendor's management library, which sees a whole device from outside any job. */
#ifndef MEMTOP_COLLECTOR_MONITOR_H
#define MEMTOP_COLLECTOR_MONITOR_H

#include <stdbool.h>
#include <sys/types.h>

#include "ipc/vocabulary.h"
#include "util/buf.h"

#define MAX_TENANTS 64

/* A process that holds memory on the device. */
struct tenant {
	pid_t pid; /* as the driver gives it, which in a container may be the host's */
	int64_t bytes;
};

struct reading {
	int memory_error, tenants_error; /* the vendor's; each part is valid if its own is 0 */
	int64_t capacity, free_bytes;
	char uuid[96];	     /* or empty; only from read() */
	size_t tenant_count; /* MAX_TENANTS means that there may be more */
	struct tenant tenants[MAX_TENANTS];
};

/* Any call may block for good. Make them all from one thread. */
struct monitor {
	enum device_kind kind;
	const char *driver; /* the file name of the library that a user of the device has loaded */
	const char *other_driver; /* the same for one that only draws on it, or NULL */
	int64_t grain_bytes;	  /* capacity and free_bytes are off by less than this */
	bool shows_contexts;	  /* a tenant's bytes include what the driver takes to serve it */

	/* Appends the library's path to `note`, or else why it cannot be used and returns false. */
	bool (*open)(const char *driver_path, struct buf *note);
	void (*read)(unsigned index, struct reading *reading);

	/* For a vendor whose hook names its devices, whose indexes may not be ours. Or NULL. */
	void (*read_by_uuid)(unsigned index, const uint8_t uuid[16], struct reading *reading);
};

extern const struct monitor dcmi_monitor, nvml_monitor;

/* The one beside the job's driver is sure to speak of the same devices. To be freed, or NULL. */
char *library_beside(const char *driver_path, const char *name);

struct import {
	const char *name;
	void *slot; /* a pointer to a function */
};

/* Any may be absent. Of two names for one slot, the first that exists is taken. */
void library_import(void *library, const struct import *imports, size_t count);

#endif
