#include "hook/capture/memory.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * An sp further below the top than this counts as foreign. The kernel maps nothing within 128 MiB
 * of the main stack, so looking this far for a foreign stack never makes the main one grow.
 */
#define MAX_STACK_BYTES ((uintptr_t)64 << 20)

#define KERNEL_SIGSET_BYTES 8L

/* The part of this thread's stack that has been found readable. It stays so while it lives. */
static __thread struct {
	uintptr_t low, top;
	bool at_guard; /* the page below low is unreadable */
} own __attribute__((tls_model("initial-exec")));

/* Relaxed: written once at start-up, and 0 only selects a slower test. */
static _Atomic uintptr_t first_thread;

static bool leads_process(void)
{
	return syscall(SYS_gettid) == getpid();
}

/* A child forked from another thread leads its process too, but not from the main stack. */
__attribute__((constructor)) static void remember_first_thread(void)
{
	if (leads_process())
		atomic_store_explicit(&first_thread, pthread_self(), memory_order_relaxed);
}

static uintptr_t page_of(uintptr_t addr)
{
	return addr & ~(MEMORY_PAGE_BYTES - 1);
}

/* The kernel copies the signal set in before it rejects the operation, and changes nothing. */
static bool page_readable(uintptr_t page)
{
	return page && syscall(SYS_rt_sigprocmask, -1L, page, NULL, KERNEL_SIGSET_BYTES) < 0 &&
	       errno == EINVAL;
}

bool memory_readable(uintptr_t addr, size_t bytes)
{
	if (addr + bytes < addr)
		return false;
	for (uintptr_t page = page_of(addr); page < addr + bytes; page += MEMORY_PAGE_BYTES)
		if (!page_readable(page))
			return false;
	return true;
}

/*
 * pthread_getattr_np() would call malloc. But the kernel puts AT_RANDOM's bytes above the main
 * thread's frames, and glibc puts any other thread's descriptor above its frames.
 */
static uintptr_t find_top(void)
{
	uintptr_t first = atomic_load_explicit(&first_thread, memory_order_relaxed);
	bool on_main = first ? first == pthread_self() : leads_process();

	return page_of(on_main ? getauxval(AT_RANDOM) : pthread_self()) + MEMORY_PAGE_BYTES;
}

static void extend_to(uintptr_t addr)
{
	if (!own.top)
		own.low = own.top = find_top();
	if (own.top - addr > MAX_STACK_BYTES)
		return;
	while (addr < own.low && !own.at_guard) {
		if (page_readable(own.low - MEMORY_PAGE_BYTES))
			own.low -= MEMORY_PAGE_BYTES;
		else
			own.at_guard = true;
	}
}

static bool on_own_stack(uintptr_t addr)
{
	return addr >= own.low && addr < own.top;
}

struct window memory_stack_window(uintptr_t sp)
{
	if (!on_own_stack(sp))
		extend_to(sp);
	if (!on_own_stack(sp))
		return (struct window){ 0 };
	return (struct window){ sp, own.top - sp };
}

struct window memory_window_at(uintptr_t addr)
{
	if (on_own_stack(addr))
		return (struct window){ addr, own.top - addr };
	if (!page_readable(page_of(addr)))
		return (struct window){ 0 };
	return (struct window){ page_of(addr), MEMORY_PAGE_BYTES };
}

bool memory_stack_has_room(uintptr_t sp, size_t bytes)
{
	if (!on_own_stack(sp))
		return false;
	extend_to(sp - bytes);
	return on_own_stack(sp - bytes);
}
