/*
 * Every way to one of the driver's functions ends in its watcher. One name may be found at several
 * addresses: the exported one, cuGetProcAddress's own, another tool's, or the driver behind WSL's
 * proxy. Each gets a stand-in to itself, so that the job always calls what it looked up.
 */
#include "hook/cuda/lookup.h"

#include <string.h>

#include "hook/cuda/calls.h"
#include "hook/hook.h"
#include "hook/symbol.h"

#define STAND_INS 3

struct cuda_entry {
	const char *name;
	int since;
	bool is_per_thread;
	void *stand_ins[STAND_INS];
	_Atomic(void *) found[STAND_INS]; /* each is set once, before its stand-in is handed out */
	struct symbol symbol;
};

#define ENTRY_ID(name, suffix, ...) ENTRY_##name##suffix,
enum {
	CUDA_MEMORY_CALLS(ENTRY_ID, CUDA_WITH_TWIN) ENTRY_FIRST_LAUNCH,
	ENTRY_LAST_OF_MEMORY = ENTRY_FIRST_LAUNCH - 1,
	CUDA_LAUNCH_CALLS(ENTRY_ID, CUDA_WITH_TWIN) ENTRY_COUNT
};

static struct cuda_entry entries[ENTRY_COUNT];

/*
 * A job may pass a stand-in to its other threads by a plain store, as it could the real function.
 * On aarch64 that store can overtake ours, which then follows in a moment.
 */
static inline void *once_set(_Atomic(void *) *found)
{
	void *function;

	while (!(function = atomic_load_explicit(found, memory_order_relaxed)))
		continue;
	return function;
}

/* clang-format off */
#define AFTER_COMMA(...) , ##__VA_ARGS__
#define WATCH(call, watcher, function, arguments) \
	watcher((struct cuda_real){ function, entries[ENTRY_##call].is_per_thread } \
		AFTER_COMMA arguments)

#define STAND_IN(call, n, watcher, parameters, arguments) \
	static int call##_##n parameters \
	{ \
		void *real = once_set(&entries[ENTRY_##call].found[n]); \
		\
		return WATCH(call, watcher, real, arguments); \
	}

#define FUNCTIONS(name, suffix, since, watcher, parameters, arguments) \
	STAND_IN(name##suffix, 0, watcher, parameters, arguments) \
	STAND_IN(name##suffix, 1, watcher, parameters, arguments) \
	STAND_IN(name##suffix, 2, watcher, parameters, arguments) \
	HOOK_EXPORT name##suffix##_fn name##suffix; \
	int name##suffix parameters \
	{ \
		name##suffix##_fn *real = symbol_find(&entries[ENTRY_##name##suffix].symbol, \
						      __builtin_return_address(0)); \
		\
		if (!real) \
			return CUDA_NOT_INITIALIZED; \
		return hook_has_job() ? WATCH(name##suffix, watcher, real, arguments) : real arguments; \
	}

#define ENTRY(base, suffix, version, ...) \
	{ .name = #base, .since = (version), .is_per_thread = sizeof(#suffix) == sizeof("_ptsz"), \
	  .stand_ins = { base##suffix##_0, base##suffix##_1, base##suffix##_2 }, \
	  .symbol = { .name = #base #suffix, .library = CUDA_DRIVER_LIBRARY } },

CUDA_CALLS(FUNCTIONS)

static struct cuda_entry entries[ENTRY_COUNT] = { CUDA_CALLS(ENTRY) };
/* clang-format on */

struct cuda_entry *cuda_entry_named(const char *symbol)
{
	if (!symbol || symbol[0] != 'c' || symbol[1] != 'u')
		return NULL;
	for (struct cuda_entry *entry = entries; entry < entries + ENTRY_COUNT; entry++)
		for (size_t i = 0; entry->symbol.name[i] == symbol[i]; i++)
			if (!symbol[i])
				return entry;
	return NULL;
}

void *cuda_stand_in(struct cuda_entry *entry, void *function)
{
	if (!function || cuda_is_ours(function) || !hook_has_job() ||
	    (entry >= entries + ENTRY_FIRST_LAUNCH && !hook_wants(FEATURE_OPS)))
		return function;
	for (size_t i = 0; i < STAND_INS; i++) {
		void *found = NULL;

		if (atomic_compare_exchange_strong_explicit(&entry->found[i], &found, function,
							    memory_order_relaxed,
							    memory_order_relaxed) ||
		    found == function)
			return entry->stand_ins[i];
	}
	return function;
}

/* The newest of that name which the version has. */
static struct cuda_entry *entry_for(const char *name, int version, uint64_t flags)
{
	struct cuda_entry *newest = NULL;

	for (struct cuda_entry *entry = entries; entry < entries + ENTRY_COUNT; entry++)
		if (entry->since <= version && strcmp(entry->name, name) == 0 &&
		    (!entry->is_per_thread || (flags & CUDA_LOOKUP_PER_THREAD)))
			newest = entry;
	return newest;
}

/*
 * Either version of the driver's function can be called as the second, which has one parameter
 * more. What it gives for a version that we do not know is watched only if it also gives it for
 * ours.
 */
static int finish_look_up(struct cuda_real real, int status, const char *name, void **out,
			  int version, uint64_t flags)
{
	struct cuda_entry *entry = !status && name && out ? entry_for(name, version, flags) : NULL;
	void *known = NULL;
	int found;

	if (!entry)
		return status;
	if (version > CUDA_CHECKED_VERSION)
		CUDA_REAL(cuGetProcAddress_v2)(name, &known, CUDA_CHECKED_VERSION, flags, &found);
	if (version <= CUDA_CHECKED_VERSION || known == *out)
		*out = cuda_stand_in(entry, *out);
	return status;
}

int cuda_look_up(struct cuda_real real, const char *name, void **out, int version, uint64_t flags)
{
	return finish_look_up(real, CUDA_REAL(cuGetProcAddress)(name, out, version, flags), name,
			      out, version, flags);
}

int cuda_look_up_2(struct cuda_real real, const char *name, void **out, int version, uint64_t flags,
		   int *found)
{
	return finish_look_up(real,
			      CUDA_REAL(cuGetProcAddress_v2)(name, out, version, flags, found),
			      name, out, version, flags);
}
