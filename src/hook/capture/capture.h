/*
 * The calling thread's native and Python stacks, as small interned ids.
 *
 * Any thread may call in at any time, with the job's allocator locks held: nothing here takes the
 * GIL, blocks without bound or, once symbols are found, calls malloc. The caller guards against
 * re-entry and restores errno.
 */
#ifndef MEMTOP_HOOK_CAPTURE_H
#define MEMTOP_HOOK_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ipc/vocabulary.h"

struct capture;

/* Delivers one definition from ipc/wire.h. False if it was dropped: it is then sent again later. */
typedef bool capture_send_fn(const void *record, size_t bytes);

/*
 * depth is the most frames that a stack keeps (4 to WIRE_MAX_DEPTH). A forked child abandons its
 * parent's capture, whatever state that was in, and makes a new one with forked set. NULL when
 * there is no memory.
 */
struct capture *capture_new(capture_send_fn *send, unsigned depth, bool forked);

struct captured {
	uint32_t id; /* its definitions have all been delivered; or 0 */
	enum capture_way way;
};

/* No frame of the hook is in the stack. */
struct captured capture_native(struct capture *capture);

/* Such an id; also 0 with no interpreter, an unsupported one, or no Python frame on this thread. */
uint32_t capture_python(struct capture *capture);

/* Whether this thread has Python frames that capture_python() could read. Needs no capture. */
bool capture_thread_runs_python(void);

/*
 * Defines the calling thread's Python stack as the origin of a new thread. parent is the caller's
 * own origin, or 0. Returns an id that keeps its meaning until its last holder releases it, or 0.
 */
uint32_t capture_origin(struct capture *capture, uint32_t parent);

/* Adds a holder to an id that the caller holds. */
void capture_origin_share(struct capture *capture, uint32_t id);
void capture_origin_release(struct capture *capture, uint32_t id);

#endif
