#include "hook/ops/ops.h"

#include <pthread.h>
#include <string.h>

#include "hook/channel.h"
#include "hook/phase.h"

#define MAX_NUMBER_BYTES 20

/* Each event carries it, so that the collector can make up for a lost one. */
static HOOK_THREAD_LOCAL uint32_t depth;

static _Atomic(void (*)(bool)) follower;

/* Twice the pid of the process that has said that it is watched, and 1 if it is. Relaxed. */
static _Atomic uint64_t told;

static void tell_watch(enum watch_change change)
{
	hook_report(&(struct wire_event){ .type = WIRE_WATCH, .module = change }, 0);
}

/* A forked child has a channel of its own, and must say it afresh. */
static void tell_if_news(const struct channel *channel, bool is_watched)
{
	uint64_t state = (uint64_t)channel->pid * 2 + is_watched;

	if (atomic_load_explicit(&told, memory_order_relaxed) != state &&
	    atomic_load_explicit(&follower, memory_order_relaxed) &&
	    atomic_exchange_explicit(&told, state, memory_order_relaxed) != state)
		tell_watch(is_watched ? WATCH_ON : WATCH_OFF);
}

bool ops_are_watched(void)
{
	const struct channel *channel;
	bool is_watched;

	if (!hook_wants(FEATURE_OPS))
		return false;
	if (!channel_if_open() && phase_wants_stacks())
		tell_watch(
			WATCH_OFF); /* connects: only then is it known whether the job is paused */
	channel = channel_if_open();
	if (!channel)
		return false;
	is_watched = hook_wants_detail();
	tell_if_news(channel, is_watched);
	return is_watched;
}

void ops_reconsider(void)
{
	/* Acquire, with the release in ops_announce(). */
	void (*follow)(bool) = atomic_load_explicit(&follower, memory_order_acquire);

	if (!follow)
		return;
	follow(phase_wants_stacks());
	if (hook_is_connected())
		ops_are_watched();
}

/* A loader's workers read tensors that their parent never does. */
static void tell_of_fork(void)
{
	hook_report(&(struct wire_event){ .type = WIRE_WATCH, .module = WATCH_FORK },
		    REPORT_IF_CONNECTED);
}

void ops_announce(void (*follow)(bool is_wanted))
{
	if (!atomic_exchange_explicit(&follower, follow, memory_order_release))
		pthread_atfork(NULL, tell_of_fork, NULL);
	follow(phase_wants_stacks());
	ops_are_watched();
}

uint32_t ops_begin(enum op_kind kind, const char *name, uint64_t workspace,
		   uint64_t workspace_bytes)
{
	struct wire_event event = {
		.type = WIRE_OP_BEGIN,
		.module = kind,
		.addr = workspace,
		.size = workspace_bytes,
		.aux = ++depth,
	};

	hook_report_text(&event, name, kind == OP_ATB_KERNEL ? 0 : REPORT_STACKS);
	return depth;
}

void ops_end(uint32_t level)
{
	if (level > depth)
		return;
	depth = level - 1;
	hook_report(&(struct wire_event){ .type = WIRE_OP_END, .aux = depth }, REPORT_IF_CONNECTED);
}

static char *put_number(char *at, uint64_t number)
{
	char digits[MAX_NUMBER_BYTES], *first = digits + sizeof(digits);

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	while (first < digits + sizeof(digits))
		*at++ = *first++;
	return at;
}

/* As in "float32[2,3]". */
static void describe(const struct tensor *tensor, char text[WIRE_MAX_CAPTION_BYTES])
{
	const char *last = text + WIRE_MAX_CAPTION_BYTES - MAX_NUMBER_BYTES - sizeof(",,...]");
	char *at = stpcpy(text, tensor->dtype);

	if (!tensor->shape)
		return;
	*at++ = '[';
	for (size_t i = 0; i < tensor->dims; i++) {
		if (i)
			*at++ = ',';
		if (at > last) {
			at = stpcpy(at, "...");
			break;
		}
		at = put_number(at, (uint64_t)tensor->shape[i]);
	}
	memcpy(at, "]", sizeof("]"));
}

void ops_access(const struct tensor *tensor, unsigned flags)
{
	struct wire_event event = {
		.type = WIRE_ACCESS,
		.device = tensor->is_on_host ? DEVICE_HOST : DEVICE_UNKNOWN,
		.flags = flags,
		.addr = tensor->addr,
		.size = tensor->bytes,
	};
	char text[WIRE_MAX_CAPTION_BYTES];

	if (!hook_watches(event.device))
		return;
	describe(tensor, text);
	hook_report_text(&event, text, 0);
}

void ops_blind(void)
{
	tell_watch(WATCH_BLIND);
}

void ops_failed(void)
{
	tell_watch(WATCH_FAILURE);
}

void ops_launch(const char *name, unsigned device, uint64_t stream)
{
	struct wire_event event = { .type = WIRE_KERNEL_LAUNCH, .device = device, .addr = stream };

	if (hook_watches(device))
		hook_report_text(&event, name, 0);
}

void ops_kernel_ran(const char *name, unsigned device, uint32_t stream_number, uint64_t start_ns,
		    uint64_t duration_ns)
{
	struct wire_event event = {
		.type = WIRE_KERNEL_RUN,
		.device = device,
		.addr = start_ns,
		.size = duration_ns,
		.aux = stream_number,
	};

	if (hook_watches(device))
		hook_report_text(&event, name, 0);
}

void ops_notice(const char *text)
{
	hook_report_text(&(struct wire_event){ .type = WIRE_NOTICE }, text, 0);
}
