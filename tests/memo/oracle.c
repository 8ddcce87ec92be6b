/* Preloaded: takes the native stack at every malloc, and compares it with libunwind's. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hook/capture/capture.h"
#include "ipc/wire.h"

#define EXPORT __attribute__((visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's, libgcc's and the linker's. */
void *__libc_malloc(size_t size);
void *__libc_memalign(size_t alignment, size_t size);
const void *_Unwind_Find_FDE(void *addr, void *bases[3]);
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */

static struct capture *capture;
static int (*unw_backtrace)(void **frames, int most);
static struct known_stack {
	uint64_t fingerprint;
	int depth; /* without a gap at its end */
	uintptr_t before_gap;
} stacks[WIRE_STACK_SLOTS];
static _Atomic long ways[WAY_COUNT], differences, gaps, deepest;
static __thread bool is_inside __attribute__((tls_model("initial-exec")));

static uint64_t mix(uint64_t fingerprint, uint64_t addr)
{
	return (fingerprint ^ addr) * 1099511628211u + (fingerprint >> 29);
}

static bool take_definition(const void *record, size_t bytes)
{
	const struct wire_native_stack *stack = record;
	struct known_stack known = { 0 };

	(void)bytes;
	if (stack->type != WIRE_NATIVE_STACK)
		return true;
	for (; known.depth < stack->depth && stack->addrs[known.depth] != WIRE_GAP; known.depth++)
		known.fingerprint = mix(known.fingerprint, stack->addrs[known.depth]);
	if (known.depth && known.depth < stack->depth)
		known.before_gap = stack->addrs[known.depth - 1];
	stacks[stack->id % WIRE_STACK_SLOTS] = known;
	return true;
}

/* Past code that has no .eh_frame entry, libunwind guesses. libgcc says whether it has one. */
static bool agrees(const struct known_stack *ours, void *const *frames, int count)
{
	uint64_t fingerprint = 0;
	void *bases[3];
	int depth = 0;

	for (int i = 0; i < count && !(ours->before_gap && depth == ours->depth); i++) {
		if ((char *)frames[i] >= __ehdr_start && (char *)frames[i] < _end)
			continue;
		fingerprint = mix(fingerprint, (uintptr_t)frames[i] - 1);
		depth++;
	}
	return fingerprint == ours->fingerprint &&
	       !(ours->before_gap && _Unwind_Find_FDE((void *)ours->before_gap, bases));
}

static void compare(void)
{
	void *frames[WIRE_MAX_DEPTH];
	const struct known_stack *known;
	struct captured ours;

	if (!capture || is_inside)
		return;
	is_inside = true;
	ours = capture_native(capture);
	known = &stacks[ours.id % WIRE_STACK_SLOTS];
	ways[ours.way]++;
	differences += !ours.id || !agrees(known, frames, unw_backtrace(frames, WIRE_MAX_DEPTH));
	gaps += !!known->before_gap;
	if (known->depth > deepest)
		deepest = known->depth;
	is_inside = false;
}

EXPORT void *malloc(size_t size)
{
	compare();
	return __libc_malloc(size);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
	compare();
	*block = __libc_memalign(alignment, size);
	return !*block;
}

/* The job calls this, so that neither its launcher nor its children take part. */
EXPORT void oracle_start(void);
void oracle_start(void)
{
	unw_backtrace = dlsym(dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL), "unw_backtrace");
	if (!unw_backtrace)
		abort();
	capture = capture_new(take_definition, WIRE_MAX_DEPTH, false);
}

/* Prints the counts since the last call. */
EXPORT void oracle_print(void);
void oracle_print(void)
{
	printf("{\"memo\": %ld, \"walk\": %ld, \"libunwind\": %ld, \"differences\": %ld, "
	       "\"gaps\": %ld, \"deepest\": %ld}\n",
	       atomic_exchange(&ways[WAY_MEMO], 0), atomic_exchange(&ways[WAY_WALK], 0),
	       atomic_exchange(&ways[WAY_LIBUNWIND], 0), atomic_exchange(&differences, 0),
	       atomic_exchange(&gaps, 0), atomic_exchange(&deepest, 0));
	fflush(stdout);
}
