/* This process's line to the collector. A forked child finds it unopened, and opens its own. */
#ifndef MEMTOP_HOOK_CHANNEL_H
#define MEMTOP_HOOK_CHANNEL_H

#include <sys/types.h>

#include "hook/capture/capture.h"
#include "ipc/ring.h"

enum channel_state {
	CHANNEL_UNOPENED,
	CHANNEL_OPENING,
	CHANNEL_OPEN,
	CHANNEL_NO_COLLECTOR
};

struct channel {
	_Atomic int state;
	pid_t pid;
	bool starts_paused; /* holds until the collector has found our ring */
	struct ring ring;
	struct capture *capture; /* may be NULL */
	atomic_bool was_full;	 /* relaxed: a hint */
	_Atomic uint64_t retry_at_ns;
	_Atomic uint64_t lost_unopened; /* events from while the socket would not open */
	_Atomic uint64_t waited_ns, waited_until_ns;
};

/* At the start of a page that a forked child finds zeroed. */
extern struct channel *_Atomic channel_of_process __attribute__((visibility("hidden")));

/* NULL unless it is open. */
static inline struct channel *channel_if_open(void)
{
	/* Acquires pair with get_page() and open_slowly(). */
	struct channel *channel = atomic_load_explicit(&channel_of_process, memory_order_acquire);

	return channel && atomic_load_explicit(&channel->state, memory_order_acquire) ==
				       CHANNEL_OPEN
		       ? channel
		       : NULL;
}

/* Connects if need be. NULL if there is no collector, or none just now: that counts as a loss. */
struct channel *channel_open(capture_send_fn *send_definition);

/* Waits for room as long as that is fair to the job. False if the record was not sent. */
bool channel_send(struct channel *channel, const void *record, size_t bytes, bool urgent);

/* Whether sending is sure to fail, so that no time need go into stacks. */
bool channel_is_jammed(struct channel *channel, bool urgent);

static inline bool channel_may_be_jammed(const struct channel *channel)
{
	return atomic_load_explicit(&channel->was_full, memory_order_relaxed);
}

void channel_count_loss(struct channel *channel);

/* Whether events are to go without stacks. Relaxed: the word guards no other memory. */
static inline bool channel_is_paused(const struct channel *channel)
{
	uint32_t told = atomic_load_explicit(&channel->ring.shared->stacks, memory_order_relaxed);

	return told == RING_STACKS_UNTOLD ? channel->starts_paused : told == RING_STACKS_OFF;
}

#endif
