/*
 * Notes when the process begins to exit. The collector hears of a death late, and would otherwise
 * add this process's memory to what its successor allocates in the meantime.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hook/channel.h"
#include "hook/hook.h"
#include "hook/symbol.h"
#include "ipc/clock.h"

static void (*real_exit)(int);

/* Now, since _exit is called from signal handlers and forked children, where dlsym could hang. */
__attribute__((constructor)) static void find_real_exit(void)
{
	real_exit = SYMBOL_REAL(_exit, "libc.so.6");
}

__attribute__((destructor)) static void note_exit(void)
{
	struct channel *channel = channel_if_open();

	/* A child of vfork shares our memory. Relaxed: the value is all there is. */
	if (channel && channel->pid == getpid())
		atomic_store_explicit(&channel->ring.shared->exit_ns, clock_now_ns(),
				      memory_order_relaxed);
}

/* This is how multiprocessing's workers leave, and it runs no destructor. */
HOOK_EXPORT void _exit(int status)
{
	note_exit();
	if (real_exit)
		real_exit(status);
	for (;;)
		syscall(SYS_exit_group, status);
}
