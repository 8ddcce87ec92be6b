#include "hook/hook.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hook/channel.h"
#include "hook/ops/aten.h"
#include "hook/phase.h"
#include "hook/settings.h"
#include "hook/stamp.h"

/* A timer that restarts itself makes an endless chain, of which the start says most. */
#define MAX_GENERATIONS 8

static HOOK_THREAD_LOCAL struct {
	bool inside; /* a signal handler, or the loader, may call a hooked function from within */
	bool urgent;
	pid_t pid; /* of the process in which tid was read */
	uint32_t tid;
	struct origin origin;
	struct stamper stamper;
} self;

/* What this process has asked for. It lapses once the whole job is in that state. */
enum wish {
	WISH_NONE,
	WISH_PAUSED,
	WISH_RESUMED
};

static _Atomic(enum wish) own_wish;

static bool send_definition(const void *record, size_t bytes)
{
	struct channel *channel = channel_if_open();

	return channel && channel_send(channel, record, bytes, self.urgent);
}

static uint32_t own_origin(const struct channel *channel)
{
	return self.origin.pid == channel->pid ? self.origin.id : 0;
}

static void add_stacks(struct channel *channel, struct wire_event *event)
{
	unsigned features = self.urgent ? FEATURE_ALL : settings_get()->features;

	if (!channel->capture)
		return;
	if (features & FEATURE_NATIVE_STACKS) {
		struct captured native = capture_native(channel->capture);

		event->native_stack = native.id;
		event->way = native.way;
	}
	if (features & FEATURE_PYTHON_STACKS) {
		event->python_stack = capture_python(channel->capture);
		event->origin = own_origin(channel);
		if (event->origin && !event->python_stack && self.origin.waiting_stack) {
			event->python_stack = self.origin.waiting_stack;
			event->origin = 0;
		}
	}
}

/* Relaxed: the value is all there is. */
static bool is_paused(const struct channel *channel)
{
	bool job_is_paused = channel_is_paused(channel);
	enum wish wish = atomic_load_explicit(&own_wish, memory_order_relaxed);

	if (wish == (job_is_paused ? WISH_PAUSED : WISH_RESUMED))
		atomic_store_explicit(&own_wish, WISH_NONE, memory_order_relaxed);
	return wish == WISH_NONE ? job_is_paused : wish == WISH_PAUSED;
}

void hook_set_paused(bool paused)
{
	atomic_store_explicit(&own_wish, paused ? WISH_PAUSED : WISH_RESUMED, memory_order_relaxed);
}

static bool wants_detail(const struct channel *channel)
{
	return !is_paused(channel) && (!settings_get()->step_range_count || phase_wants_stacks());
}

bool hook_wants_detail(void)
{
	const struct channel *channel = channel_if_open();

	return channel && wants_detail(channel);
}

static bool is_of_block(enum wire_type type)
{
	return type == WIRE_BLOCK_ALLOC || type == WIRE_BLOCK_FREE;
}

static bool send_event(struct channel *channel, struct wire_event *event, size_t bytes,
		       unsigned options)
{
	self.urgent = options & REPORT_URGENT;
	if ((options & REPORT_STACKS) && (self.urgent || wants_detail(channel))) {
		if (channel_may_be_jammed(channel) && channel_is_jammed(channel, self.urgent))
			return false;
		add_stacks(channel, event);
	}
	ring_fetch_to_write(&channel->ring.shared->head); /* another thread may have had it last */
	if (self.pid != channel->pid) {
		self.pid = channel->pid;
		self.tid = syscall(SYS_gettid);
	}
	event->tid = self.tid;
	event->time_ns = is_of_block(event->type) ? stamp_now_ns(&self.stamper) : clock_now_ns();
	return (bytes == sizeof(*event) && ring_put_slot(&channel->ring, event, self.urgent)) ||
	       channel_send(channel, event, bytes, self.urgent);
}

static void report(struct wire_event *event, size_t bytes, unsigned options)
{
	struct channel *channel = channel_if_open();
	int saved_errno = errno;

	if (self.inside) {
		if (channel && !(options & REPORT_UNLESS_INSIDE))
			channel_count_loss(channel);
		return;
	}
	self.inside = true;
	if (!channel && !(options & REPORT_IF_CONNECTED))
		channel = channel_open(send_definition);
	if (channel && !send_event(channel, event, bytes, options))
		channel_count_loss(channel);
	self.inside = false;
	errno = saved_errno;
}

/* A free names no device, and the collector ignores one for a block that it never saw. */
static bool names_device(enum wire_type type)
{
	return type == WIRE_BLOCK_ALLOC || type == WIRE_RESERVED || type == WIRE_ARENA_BEGIN ||
	       type == WIRE_DRIVER_ALLOC || type == WIRE_DRIVER_FAILURE ||
	       type == WIRE_DEVICE_SAMPLE || type == WIRE_HANDLE_IMPORT ||
	       type == WIRE_HOST_REGISTER || type == WIRE_REFUSAL;
}

/* The driver's free is a tensor's under cudaMallocAsync, or with no cache. */
static bool may_free_tensor(const struct wire_event *event)
{
	return (event->type == WIRE_BLOCK_FREE && event->source != SOURCE_HEAP) ||
	       event->type == WIRE_DRIVER_FREE || event->type == WIRE_CUSTOM_FREE;
}

__attribute__((flatten)) void hook_report(struct wire_event *event, unsigned options)
{
	if (may_free_tensor(event) && hook_wants(FEATURE_OPS)) {
		aten_note_free();
		options |= REPORT_STACKS;
	}
	if (hook_watches(event->device) || !names_device(event->type))
		report(event, sizeof(*event), options);
}

void hook_report_text(struct wire_event *event, const char *text, unsigned options)
{
	struct {
		struct wire_event event;
		char text[WIRE_MAX_CAPTION_BYTES];
	} record;
	size_t len = text ? strnlen(text, sizeof(record.text)) : 0;

	/* Not in the middle of a character. */
	while (len == sizeof(record.text) || (len && (text[len] & 0xc0) == 0x80))
		len--;
	record.event = *event;
	if (len)
		memcpy(record.text, text, len);
	report(&record.event, sizeof(record.event) + len, options);
}

bool hook_has_job(void)
{
	return *settings_get()->socket_path;
}

bool hook_is_connected(void)
{
	return channel_if_open();
}

static struct origin define_origin(bool waits)
{
	struct channel *channel = channel_open(send_definition);

	if (!channel || !channel->capture)
		return (struct origin){ 0 };
	self.urgent = false;
	return (struct origin){
		.id = capture_origin(channel->capture, own_origin(channel)),
		.generations = own_origin(channel) ? self.origin.generations + 1 : 1,
		.pid = channel->pid,
		.waiting_stack = waits ? capture_python(channel->capture) : 0,
	};
}

static struct origin share_origin(void)
{
	struct channel *channel = channel_if_open();

	if (!channel || !own_origin(channel))
		return (struct origin){ 0 };
	capture_origin_share(channel->capture, self.origin.id);
	return self.origin;
}

static struct origin find_origin(bool waits)
{
	int saved_errno = errno;
	struct origin origin;

	if (self.inside || !hook_wants(FEATURE_PYTHON_STACKS) ||
	    self.origin.generations >= MAX_GENERATIONS)
		return share_origin();
	self.inside = true;
	origin = capture_thread_runs_python() ? define_origin(waits) : share_origin();
	self.inside = false;
	errno = saved_errno;
	return origin;
}

struct origin hook_origin_for_new_thread(void)
{
	struct origin origin = find_origin(false);

	origin.waiting_stack = 0; /* that thread may outlive the wait */
	return origin;
}

struct origin hook_origin_for_workers(void)
{
	return find_origin(true);
}

void hook_release_origin(struct origin origin)
{
	struct channel *channel = channel_if_open();

	if (origin.id && channel && origin.pid == channel->pid)
		capture_origin_release(channel->capture, origin.id);
}

void hook_set_origin(struct origin origin)
{
	self.origin = origin;
}
