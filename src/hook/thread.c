/* Each thread learns which Python line started it: a worker's own stack names no user code. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "hook/hook.h"
#include "hook/host/cover.h"
#include "hook/symbol.h"

struct start {
	void *(*routine)(void *);
	void *argument;
	struct origin origin;
};

static struct symbol real_create = { .name = "pthread_create", .library = "libpthread.so.0" };

/* Now, since a search clears the job's dlerror(), and waits for a dlopen that may wait for us. */
__attribute__((constructor)) static void find_real_create(void)
{
	symbol_find(&real_create, NULL);
}

static void end_thread(void *origin)
{
	hook_set_origin((struct origin){ 0 });
	hook_release_origin(*(struct origin *)origin);
}

static void *start_thread(void *argument)
{
	struct start start = *(struct start *)argument;
	void *volatile result;

	free(argument);
	hook_set_origin(start.origin);
	pthread_cleanup_push(end_thread, &start.origin);
	result = start.routine(start.argument);
	pthread_cleanup_pop(true);
	return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
HOOK_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			       void *(*routine)(void *), void *argument)
{
	__typeof__(&pthread_create) real = symbol_find(&real_create, __builtin_return_address(0));
	struct origin origin;
	struct start *start;
	int err;

	if (!real)
		return EAGAIN;
	origin = hook_origin_for_new_thread();
	/* Not the event path, and pthread_create allocates anyway. */
	cover_begin();
	start = origin.id ? malloc(sizeof(*start)) : NULL;
	cover_end();
	if (!start) {
		hook_release_origin(origin);
		return real(thread, attributes, routine, argument);
	}
	*start = (struct start){ .routine = routine, .argument = argument, .origin = origin };
	err = real(thread, attributes, start_thread, start);
	if (err) {
		hook_release_origin(origin);
		free(start);
	}
	return err;
}
