/*
 * Tells memtop what a program is doing: its steps and phases, who owns what it allocates, and the
 * blocks of an allocator of its own. For C and C++, with nothing to link. In a program that memtop
 * did not start, each call does nothing, so they can stay in production code.
 *
 * Every call is safe on any thread, keeps errno, and copies its text, of which 279 bytes are kept.
 * With a glibc before 2.34, compile with -fPIE or -fPIC, or link with -ldl.
 */
#ifndef MEMTOP_H
#define MEMTOP_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How these functions reach memtop. The numbers never change, and an unknown one is ignored. */
enum memtop_call {
	MEMTOP_CALL_STEP = 1,
	MEMTOP_CALL_SPAN_BEGIN = 2,
	MEMTOP_CALL_SPAN_END = 3,
	MEMTOP_CALL_MARK = 4,
	MEMTOP_CALL_SNAPSHOT = 5,
	MEMTOP_CALL_PAUSE = 6,
	MEMTOP_CALL_RESUME = 7,
	MEMTOP_CALL_LABEL_BEGIN = 8,
	MEMTOP_CALL_LABEL_END = 9,
	MEMTOP_CALL_LABEL_BLOCK = 10,
	MEMTOP_CALL_POOL_ALLOC = 11,
	MEMTOP_CALL_POOL_FREE = 12,
	MEMTOP_CALL_POOL_RESERVE = 13,
	MEMTOP_CALL_POOL_RELEASE = 14,
	MEMTOP_CALL_IS_WATCHING = 15,
	MEMTOP_CALL_STEP_END = 16,
	MEMTOP_CALL_OVERLOOK =
		17 /* while `what` is 1, a look at a tensor's address is no use of it */
};

typedef uint64_t memtop_entry_fn(int call, const char *text, uint64_t what, uint64_t size);

/* Weak, since it lies in libdl before glibc 2.34. memtop brings that library along. */
static void *memtop_dlsym_(void *handle, const char *name) __attribute__((weakref("dlsym")));

__attribute__((always_inline)) static __inline__ uint64_t
memtop_call_(enum memtop_call call, const char *text, uint64_t what, uint64_t size)
{
	static void *known; /* its own address once it is known that there is no memtop */
	union {
		void *address;
		memtop_entry_fn *function;
	} entry;

	entry.address = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
	if (!entry.address) {
		int saved_errno = errno;

		entry.address = memtop_dlsym_ ? memtop_dlsym_(NULL, "memtop_entry") : NULL;
		if (!entry.address)
			entry.address = (void *)&known;
		__atomic_store_n(&known, entry.address, __ATOMIC_RELEASE);
		errno = saved_errno;
	}
	return entry.address == (void *)&known ? 0 : entry.function(call, text, what, size);
}

/* Only the address is used. Unless told so, gcc warns of memory that was never written. */
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__)
#define MEMTOP_UNREAD_(argument) __attribute__((access(none, argument)))
#else
#define MEMTOP_UNREAD_(argument)
#endif

/* Whether memtop started this process. */
static __inline__ int memtop_is_watching(void)
{
	return memtop_call_(MEMTOP_CALL_IS_WATCHING, NULL, 0, 0) != 0;
}

/* Ends this process's step, if it is in one, and begins the next. The first is step 1. */
static __inline__ void memtop_step(void)
{
	memtop_call_(MEMTOP_CALL_STEP, NULL, 0, 0);
}

/* Ends it and begins none. After the loop, this keeps what follows out of the last step. */
static __inline__ void memtop_step_end(void)
{
	memtop_call_(MEMTOP_CALL_STEP_END, NULL, 0, 0);
}

/* A timed phase, with its own peak and growth. Spans nest, and any thread may end one. */
static __inline__ uint64_t memtop_span_begin(const char *name)
{
	return memtop_call_(MEMTOP_CALL_SPAN_BEGIN, name, 0, 0);
}

static __inline__ void memtop_span_end(uint64_t span)
{
	memtop_call_(MEMTOP_CALL_SPAN_END, NULL, span, 0);
}

/* An instant to come back to, as --at mark:NAME. */
static __inline__ void memtop_mark(const char *name)
{
	memtop_call_(MEMTOP_CALL_MARK, name, 0, 0);
}

/* The same, with the devices' own figures asked for afresh, and kept if among the last 64. */
static __inline__ void memtop_snapshot(const char *name)
{
	memtop_call_(MEMTOP_CALL_SNAPSHOT, name, 0, 0);
}

/* Stacks off and on, for this process. Bytes are counted all the time. */
static __inline__ void memtop_pause(void)
{
	memtop_call_(MEMTOP_CALL_PAUSE, NULL, 0, 0);
}

static __inline__ void memtop_resume(void)
{
	memtop_call_(MEMTOP_CALL_RESUME, NULL, 0, 0);
}

/* Names the owner of what this thread allocates until the matching end. Labels nest, 8 deep. */
static __inline__ void memtop_label_begin(const char *name)
{
	memtop_call_(MEMTOP_CALL_LABEL_BEGIN, name, 0, 0);
}

static __inline__ void memtop_label_end(void)
{
	memtop_call_(MEMTOP_CALL_LABEL_END, NULL, 0, 0);
}

/* Names the owner of the live block that starts at addr. */
MEMTOP_UNREAD_(2) static __inline__ void memtop_label_block(const char *name, const void *addr)
{
	memtop_call_(MEMTOP_CALL_LABEL_BLOCK, name, (uintptr_t)addr, 0);
}

/*
 * An allocator's own blocks, as the pool `custom`, labelled with its name. The address tells which
 * device a block is on, and whether it lies inside another pool's, where it adds to no total.
 * Report a block after it is handed out, and its free before it can be handed out again.
 */
MEMTOP_UNREAD_(2)
__attribute__((always_inline)) static __inline__ void
memtop_pool_alloc(const char *pool, const void *addr, size_t size)
{
	memtop_call_(MEMTOP_CALL_POOL_ALLOC, pool, (uintptr_t)addr, size);
}

MEMTOP_UNREAD_(1) static __inline__ void memtop_pool_free(const void *addr)
{
	memtop_call_(MEMTOP_CALL_POOL_FREE, NULL, (uintptr_t)addr, 0);
}

/* The memory that it carves them from. Releasing a region frees the blocks that are left in it. */
MEMTOP_UNREAD_(1) static __inline__ void memtop_pool_reserve(const void *addr, size_t size)
{
	memtop_call_(MEMTOP_CALL_POOL_RESERVE, NULL, (uintptr_t)addr, size);
}

MEMTOP_UNREAD_(1) static __inline__ void memtop_pool_release(const void *addr)
{
	memtop_call_(MEMTOP_CALL_POOL_RELEASE, NULL, (uintptr_t)addr, 0);
}

#ifdef __cplusplus
}
#endif

#endif
