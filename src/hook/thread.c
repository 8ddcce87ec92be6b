/* Each thread learns which Python line started it, since a worker's own stack names no user code.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "hook/hook.h"
#include "hook/symbol.h"

struct start {
	void *(*routine)(void *);
	void *argument;
	struct origin origin;
};

static void *start_thread(void *argument)
{
	struct start start = *(struct start *)argument;

	free(argument);
	hook_set_origin(start.origin);
	return start.routine(start.argument);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
HOOK_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			       void *(*routine)(void *), void *argument)
{
	__auto_type real = SYMBOL_REAL(pthread_create, "libpthread.so.0");
	struct origin origin = hook_origin_for_new_thread();
	/* Not the event path, and pthread_create allocates anyway. */
	struct start *start = real && origin.id ? malloc(sizeof(*start)) : NULL;
	int err;

	if (!start)
		return real ? real(thread, attributes, routine, argument) : EAGAIN;
	*start = (struct start){ .routine = routine, .argument = argument, .origin = origin };
	err = real(thread, attributes, start_thread, start);
	if (err)
		free(start);
	return err;
}
