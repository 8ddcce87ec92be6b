/* libmspti.so, as far as the times of kernels. It has no thread: a launch hands over a full buffer.
 */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "../include/launch.h"

#define INVALID_PARAMETER 1
#define MULTIPLE_SUBSCRIBERS 2
#define MAX_LIMIT_REACHED 3
#define KIND_KERNEL 2

struct __attribute__((packed, aligned(8))) activity {
	int32_t kind;
	uint64_t start, end;
	uint32_t device, stream;
	uint64_t correlation;
	const char *type;
	char *name;
};

typedef void request_fn(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void complete_fn(uint8_t *buffer, size_t size, size_t valid);

#pragma GCC visibility push(default)
int msptiSubscribe(void **subscriber, void *callback, void *context);
int msptiUnsubscribe(void *subscriber);
int msptiActivityRegisterCallbacks(request_fn *request, complete_fn *complete);
int msptiActivityEnable(int kind);
int msptiActivityDisable(int kind);
int msptiActivityGetNextRecord(uint8_t *buffer, size_t valid, struct activity **next);
int msptiActivityFlushAll(uint32_t flags);
#pragma GCC visibility pop

static struct {
	bool is_subscribed, is_enabled;
	request_fn *request;
	complete_fn *complete;
	uint8_t *buffer;
	size_t size, valid;
	uint64_t launches;
} tool;

/* The names outlive the buffer, which the tool may free. */
static void hand_over(void)
{
	size_t count = tool.valid / sizeof(struct activity);
	char **names = calloc(count + 1, sizeof(*names));

	for (size_t i = 0; names && i < count; i++)
		names[i] = ((struct activity *)(void *)tool.buffer)[i].name;
	if (tool.buffer)
		tool.complete(tool.buffer, tool.size, tool.valid);
	for (size_t i = 0; names && i < count; i++)
		free(names[i]);
	free(names);
	tool.buffer = NULL;
	tool.size = tool.valid = 0;
}

static void record(const struct simnpu_kernel_run *run)
{
	size_t most_records;

	if (tool.valid + sizeof(struct activity) > tool.size / 5 * 4) {
		hand_over();
		tool.request(&tool.buffer, &tool.size, &most_records);
	}
	if (!tool.buffer || tool.size < sizeof(struct activity))
		return;
	*(struct activity *)(void *)(tool.buffer + tool.valid) = (struct activity){
		KIND_KERNEL, run->start_ns,   run->end_ns,     run->device,
		run->stream, ++tool.launches, "KERNEL_AICORE", strdup(run->name),
	};
	tool.valid += sizeof(struct activity);
}

static int settle(void)
{
	simnpu_listen_to_kernels(tool.is_subscribed && tool.is_enabled && tool.request ? record
										       : NULL);
	return 0;
}

int msptiSubscribe(void **subscriber, void *callback, void *context)
{
	(void)callback, (void)context;
	if (!subscriber || tool.is_subscribed)
		return subscriber ? MULTIPLE_SUBSCRIBERS : INVALID_PARAMETER;
	*subscriber = &tool;
	tool.is_subscribed = true;
	return settle();
}

int msptiUnsubscribe(void *subscriber)
{
	if (subscriber != &tool)
		return INVALID_PARAMETER;
	tool.is_subscribed = false;
	return settle();
}

int msptiActivityRegisterCallbacks(request_fn *request, complete_fn *complete)
{
	if (!request || !complete)
		return INVALID_PARAMETER;
	tool.request = request;
	tool.complete = complete;
	return settle();
}

int msptiActivityEnable(int kind)
{
	tool.is_enabled |= kind == KIND_KERNEL;
	return kind == KIND_KERNEL ? settle() : INVALID_PARAMETER;
}

int msptiActivityDisable(int kind)
{
	tool.is_enabled &= kind != KIND_KERNEL;
	return kind == KIND_KERNEL ? settle() : INVALID_PARAMETER;
}

/* Its place is kept by thread, and starts again only when a buffer has been read to its end. */
int msptiActivityGetNextRecord(uint8_t *buffer, size_t valid, struct activity **next)
{
	static _Thread_local size_t place;

	if (place >= valid) {
		place = 0;
		return MAX_LIMIT_REACHED;
	}
	*next = (struct activity *)(void *)(buffer + place);
	place += sizeof(**next);
	return 0;
}

int msptiActivityFlushAll(uint32_t flags)
{
	(void)flags;
	simnpu_listen_to_kernels(NULL);
	hand_over();
	return settle();
}
