/*
 * What a backend calls to turn a vendor's call into a record. Safe on any thread and under any
 * lock; errno is kept. With no collector every call returns at once.
 */
#ifndef MEMTOP_HOOK_HOOK_H
#define MEMTOP_HOOK_HOOK_H

#include <stdbool.h>

#include "hook/settings.h"
#include "ipc/socket.h"
#include "ipc/wire.h"

#define HOOK_EXPORT __attribute__((visibility("default")))
#define HOOK_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum report_option {
	REPORT_STACKS = 1,
	REPORT_URGENT = 2, /* part of an OOM: may use the ring's reserve, and takes both stacks */
	REPORT_IF_CONNECTED = 4, /* a free means nothing if this process has reported nothing */
	REPORT_UNLESS_INSIDE =
		8, /* what the hook itself maps or allocates is no event, and no loss */
};

/* Fills in the time, the thread and the stacks, and sends the event or counts it as lost. */
void hook_report(struct wire_event *event, unsigned options);

/* The same for an event that has a text. A long one is cut, and NULL is none. */
void hook_report_text(struct wire_event *event, const char *text, unsigned options);

/* This process's own wish, which holds until `memtop ctl` changes that of the job. */
void hook_set_paused(bool paused);

/* False until connected, during a pause and outside --steps. */
bool hook_wants_detail(void);

/* Whether memtop started this process at all. */
bool hook_has_job(void);

/* Whether --devices includes it. hook_report() leaves out what is allocated on any other. */
static inline bool hook_watches(unsigned device)
{
	const struct settings *settings = settings_get();

	return !settings->chooses_devices || device >= DEVICE_ID_LIMIT ||
	       (settings->devices[device / 8] & 1u << device % 8);
}

/* Whether memtop started this process with that feature. The answer never changes. */
static inline bool hook_wants(enum feature feature)
{
	return settings_get()->features & feature;
}

/* Whether reports are going anywhere, for work that is done only to report it. */
bool hook_is_connected(void);

/* Where a thread was started. An id holds only in the process that made it. */
struct origin {
	uint32_t id;
	uint32_t generations; /* of threads that started threads */
	pid_t pid;
	uint32_t waiting_stack; /* stands in for the thread's own Python stack, while it has none */
};

/* The origin for a thread that the caller is about to start. Release it when that has ended. */
struct origin hook_origin_for_new_thread(void);

/* The same for threads that exist already, and will work for the caller while it waits. */
struct origin hook_origin_for_workers(void);
void hook_release_origin(struct origin origin);
void hook_set_origin(struct origin origin);

#endif
