#include "hook/ascend/kernel_times.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "hook/capture/memory.h"
#include "hook/host/cover.h"
#include "hook/ops/ops.h"
#include "ipc/clock.h"

#define ACTIVITY_KERNEL 2
#define BUFFER_BYTES (2 << 20) /* it warns of less */
#define SECOND_NS UINT64_C(1000000000)

/* msptiActivityKernel */
struct __attribute__((packed, aligned(8))) activity {
	int32_t kind;
	uint64_t start_ns, end_ns; /* CLOCK_REALTIME */
	uint32_t device, stream;
	uint64_t correlation;
	const char *type, *name;
};

static struct {
	int (*subscribe)(void **subscriber, void *callback, void *context);
	int (*unsubscribe)(void *subscriber);
	int (*set_buffers)(void (*lend)(uint8_t **, size_t *, size_t *),
			   void (*take)(uint8_t *, size_t, size_t));
	int (*enable)(int kind);
	int (*disable)(int kind);
	int (*next)(uint8_t *buffer, size_t bytes, const struct activity **activity);
	int (*flush)(uint32_t flags);
} mspti;

static const struct {
	void *function;
	const char *name;
} symbols[] = {
	{ &mspti.subscribe, "msptiSubscribe" },
	{ &mspti.unsubscribe, "msptiUnsubscribe" },
	{ &mspti.set_buffers, "msptiActivityRegisterCallbacks" },
	{ &mspti.enable, "msptiActivityEnable" },
	{ &mspti.disable, "msptiActivityDisable" },
	{ &mspti.next, "msptiActivityGetNextRecord" },
	{ &mspti.flush, "msptiActivityFlushAll" },
};

static void *subscriber;
static uint64_t subscribed_ns;
static _Atomic pid_t subscribed_pid; /* a forked child has none of its threads */
static atomic_bool is_enabled;

static void lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
	*buffer = cover_call(malloc, BUFFER_BYTES);
	*bytes = *buffer ? BUFFER_BYTES : 0;
	*most_records = 0;
}

/* Without the device's frequency it passes on raw counts, which fall outside the run. */
static void tell(const struct activity *kernel, uint64_t now_ns, uint64_t wall_ns)
{
	uint64_t start_ns = kernel->start_ns - wall_ns + now_ns;

	if (start_ns + SECOND_NS < subscribed_ns || start_ns > now_ns + SECOND_NS ||
	    kernel->end_ns < kernel->start_ns || kernel->device >= DEVICE_INDEX_LIMIT)
		return;
	ops_kernel_ran(memory_readable((uintptr_t)kernel->name, 1) ? kernel->name : NULL,
		       device_id(DEVICE_KIND_NPU, kernel->device), kernel->stream, start_ns,
		       kernel->end_ns - kernel->start_ns);
}

static void take_buffer(uint8_t *buffer, size_t room, size_t bytes)
{
	const struct activity *activity;
	uint64_t now_ns = clock_now_ns();
	struct timespec wall;

	(void)room;
	clock_gettime(CLOCK_REALTIME, &wall);
	while (buffer && mspti.next(buffer, bytes, &activity) == 0)
		if (activity->kind == ACTIVITY_KERNEL)
			tell(activity, now_ns, wall.tv_sec * SECOND_NS + wall.tv_nsec);
	free(buffer);
}

/* NULL, or what to tell the user. */
static const char *subscribe(void)
{
	void *library = dlopen("libmspti.so", RTLD_LAZY);

	for (size_t i = 0; i < sizeof(symbols) / sizeof(symbols[0]); i++) {
		void *address = library ? dlsym(library, symbols[i].name) : NULL;

		if (!address)
			return "--kernel-times needs CANN's libmspti.so, which the job cannot "
			       "load. "
			       "Put its directory in LD_LIBRARY_PATH.";
		memcpy(symbols[i].function, &address, sizeof(address));
	}
	if (mspti.subscribe(&subscriber, NULL, NULL) != 0)
		return "--kernel-times gives nothing, as another tool is using libmspti.so.";
	if (mspti.set_buffers(lend_buffer, take_buffer) == 0)
		return NULL;
	mspti.unsubscribe(subscriber);
	return "--kernel-times gives nothing, as libmspti.so refuses its buffers.";
}

void kernel_times_start(void)
{
	int saved_errno = errno;
	const char *obstacle;

	if (!hook_wants(FEATURE_KERNEL_TIMES) ||
	    atomic_load_explicit(&subscribed_pid, memory_order_relaxed))
		return;
	subscribed_ns = clock_now_ns();
	obstacle = subscribe();
	if (obstacle)
		ops_notice(obstacle);
	else /* Release, with the acquires below. */
		atomic_store_explicit(&subscribed_pid, getpid(), memory_order_release);
	dlerror(); /* our failures are not for the job to find */
	errno = saved_errno;
}

void kernel_times_follow(bool is_watched)
{
	pid_t pid = atomic_load_explicit(&subscribed_pid, memory_order_acquire);
	int saved_errno;

	if (!pid ||
	    atomic_exchange_explicit(&is_enabled, is_watched, memory_order_relaxed) == is_watched ||
	    pid != getpid())
		return;
	saved_errno = errno;
	(is_watched ? mspti.enable : mspti.disable)(ACTIVITY_KERNEL);
	if (!is_watched)
		mspti.flush(1);
	errno = saved_errno;
}

void kernel_times_stop(void)
{
	pid_t pid = atomic_exchange_explicit(&subscribed_pid, 0, memory_order_acquire);
	int saved_errno = errno;

	if (!pid || pid != getpid())
		return;
	mspti.unsubscribe(subscriber);
	mspti.flush(1);
	atomic_store_explicit(&is_enabled, false, memory_order_relaxed);
	errno = saved_errno;
}
