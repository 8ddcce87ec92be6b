#include "hook/heap/watch.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "hook/capture/hash.h"
#include "hook/heap/allocator.h"
#include "ipc/clock.h"

HOOK_THREAD_LOCAL struct watch_thread watch_thread;
enum watch_mode watch_mode;

/* The process that this memory belongs to. */
static pid_t owner;

bool watch_is_on(void)
{
	/* The loader may allocate before libc has set up the environment. */
	if (watch_mode == WATCH_UNDECIDED && environ) {
		owner = getpid();
		watch_mode = !hook_wants(FEATURE_HEAP) || !hook_watches(DEVICE_HOST) ? WATCH_NOTHING
			     : hook_wants(FEATURE_WHOLE_HEAP)			     ? WATCH_ALL
										     : WATCH_SAMPLE;
	}
	return watch_mode >= WATCH_SAMPLE;
}

void watch_report(struct wire_event *event, unsigned options)
{
	/* A child of vfork would connect in its own name, and leave its parent with a dead ring. */
	if (!(options & REPORT_IF_CONNECTED) && !hook_is_connected() && getpid() != owner)
		return;
	hook_report(event, options | REPORT_UNLESS_INSIDE);
}

static uint64_t seed_dice(void)
{
	uint64_t seed = hash_word(hash_word(HASH_SEED, clock_now_ns()), (uintptr_t)&watch_thread);

	return hash_word(hash_word(seed, (uint64_t)owner), 0) | 1;
}

/* The n for which a block of this size is kept once in 2^n times. */
static unsigned odds_of(size_t size)
{
	if (size >= HEAP_LARGE_BYTES)
		return 0;
	if (size <= 1u << HEAP_SMALLEST_BITS)
		return HEAP_SAMPLE_BITS - HEAP_SMALLEST_BITS;
	return HEAP_SAMPLE_BITS - (64 - __builtin_clzll(size - 1));
}

static bool joins_sample(struct wire_event *event)
{
	unsigned odds = odds_of(event->size);

	if (!watch_is_on())
		return false;
	if (watch_mode == WATCH_ALL)
		return true;
	if (!watch_thread.dice)
		watch_thread.dice = seed_dice() * WATCH_MULTIPLIER;
	if (watch_roll(watch_thread.dice) >= (uint64_t)HEAP_SAMPLE_BYTES >> odds)
		return false;
	kept_add((void *)event->addr);
	event->size <<= odds;
	event->pages = odds + 1;
	return true;
}

void *watch_consider(void *block, size_t size)
{
	struct wire_event event = {
		.type = WIRE_BLOCK_ALLOC,
		.source = SOURCE_HEAP,
		.addr = (uintptr_t)block,
		.size = size,
	};

	if (block && !cover_depth && (watch_mode == WATCH_ALL || joins_sample(&event)))
		watch_report(&event, REPORT_STACKS);
	return block;
}

bool watch_forget(void *block, enum wire_type type)
{
	struct wire_event event = {
		.type = type,
		.source = SOURCE_HEAP,
		.module = HEAP_RESIZE,
		.addr = (uintptr_t)block,
	};

	if (!block || cover_depth || (watch_mode != WATCH_ALL && !kept_remove(block)))
		return false;
	hook_report(&event, REPORT_IF_CONNECTED | REPORT_UNLESS_INSIDE);
	return true;
}

void watch_restore(void *block)
{
	if (watch_mode != WATCH_ALL)
		kept_add(block);
	watch_report(&(struct wire_event){ .type = WIRE_HEAP_CALL, .module = HEAP_UNDO },
		     REPORT_IF_CONNECTED);
}

/* Workers that threw the same dice would all be wrong in the same direction. */
static void begin_child(void)
{
	owner = getpid();
	watch_thread.dice = 0;
}

/* NULL if the job's malloc ends up in ours. Only a call can tell: it may be a stub, or a wrapper.
 */
static const char *find_rival(void)
{
	void *(*allocate)(size_t) = dlsym(RTLD_DEFAULT, "malloc");
	void (*release)(void *) = dlsym(RTLD_DEFAULT, "free");
	Dl_info rival;
	void *block;
	bool is_ours;

	watch_thread.last_block = NULL;
	block = allocate(1);
	is_ours = watch_thread.last_block || !block;
	release(block);
	if (is_ours)
		return NULL;
	return dladdr((void *)allocate, &rival) ? rival.dli_fname : "another library";
}

__attribute__((constructor)) static void begin_watch(void)
{
	int saved_errno = errno;
	const char *rival = NULL;

	cover_begin();
	if (allocator_is_ready() && watch_is_on()) {
		pthread_atfork(NULL, NULL, begin_child);
		rival = find_rival();
	}
	cover_end();
	/* Its mappings would count beside the tensors that lie in them. */
	if (rival) {
		watch_mode = WATCH_NOTHING;
		hook_report_text(&(struct wire_event){ .type = WIRE_RIVAL, .source = SOURCE_HEAP },
				 rival, 0);
	}
	errno = saved_errno;
}
