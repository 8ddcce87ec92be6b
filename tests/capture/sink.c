#include "sink.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "hook/capture/machine.h"

#define MAX_RECORDS (1 << 20)

struct sink sink;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wire_module *modules[MAX_RECORDS];
static struct sink_stack *stacks[MAX_RECORDS];
static size_t module_count;
static uint32_t highest_slot;

static void add_module(const struct wire_module *record, size_t bytes)
{
	struct wire_module *copy = calloc(1, bytes + 1);

	if (!copy || module_count == MAX_RECORDS || bytes != sizeof(*record) + record->path_bytes)
		abort();
	modules[module_count++] = memcpy(copy, record, bytes);
}

static const struct wire_module *module_at(uint64_t addr)
{
	for (size_t i = module_count; i-- > 0;) {
		const struct wire_module *module = modules[i];

		if (addr < module->start || addr >= module->end)
			continue;
		while (++i < module_count)
			if (modules[i]->start < module->end && module->start < modules[i]->end)
				return NULL;
		return module;
	}
	return NULL;
}

static void add_stack(const struct wire_native_stack *record, size_t bytes)
{
	struct sink_stack *stack =
		malloc(sizeof(*stack) + record->depth * sizeof(stack->frames[0]));
	uint32_t slot = record->id % MAX_RECORDS;

	if (!stack || stacks[slot] ||
	    bytes != sizeof(*record) + record->depth * sizeof(record->addrs[0]))
		abort();
	stack->depth = record->depth;
	for (size_t i = 0; i < stack->depth; i++) {
		stack->frames[i] =
			(struct sink_frame){ record->addrs[i], module_at(record->addrs[i]) };
		if (record->addrs[i] != WIRE_GAP && !stack->frames[i].module) {
			free(stack);
			return;
		}
	}
	stacks[slot] = stack;
	if (slot > highest_slot)
		highest_slot = slot;
}

static bool receive(const void *record, size_t bytes)
{
	uint8_t type = *(const uint8_t *)record;
	bool dropped;

	pthread_mutex_lock(&lock);
	dropped =
		sink.offered >= sink.drop_first && sink.offered - sink.drop_first < sink.drop_count;
	sink.offered++;
	if (!dropped && type == WIRE_MODULE)
		add_module(record, bytes);
	if (!dropped && type == WIRE_NATIVE_STACK)
		add_stack(record, bytes);
	if (!dropped && type == WIRE_PYTHON_STATUS) {
		memcpy(&sink.status, record, sizeof(sink.status));
		sink.statuses++;
	}
	pthread_mutex_unlock(&lock);
	return !dropped;
}

void sink_reset(unsigned depth, bool forked)
{
	while (module_count)
		free(modules[--module_count]);
	for (; highest_slot; highest_slot--) {
		free(stacks[highest_slot]);
		stacks[highest_slot] = NULL;
	}
	sink = (struct sink){ .capture = capture_new(receive, depth, forked), .depth = depth };
}

const struct sink_stack *sink_stack(uint32_t id)
{
	const struct sink_stack *stack;

	pthread_mutex_lock(&lock);
	stack = stacks[id % MAX_RECORDS];
	pthread_mutex_unlock(&lock);
	return stack;
}

/* The kernel's trampoline follows no call, and is left out of stacks. */
static bool is_sigreturn(uintptr_t code)
{
	return !memcmp((const void *)code, MACHINE_SIGRETURN_CODE,
		       sizeof(MACHINE_SIGRETURN_CODE) - 1);
}

static _Unwind_Reason_Code add_expected(struct _Unwind_Context *context, void *arg)
{
	struct sample *sample = arg;
	int interrupted;
	uintptr_t addr = _Unwind_GetIPInfo(context, &interrupted);

	if (addr && !is_sigreturn(addr) && sample->depth < SAMPLE_MAX_FRAMES)
		sample->expected[sample->depth++] = interrupted ? addr : addr - 1;
	return _URC_NO_REASON;
}

static void note_capture(struct sample *sample, struct captured captured)
{
	sample->id = captured.id;
	sample->way = captured.way;
	sample->stack = sink_stack(captured.id);
}

__attribute__((noinline)) void sample_take(void *arg)
{
	struct sample *sample = arg;

	sample->depth = 0;
	_Unwind_Backtrace(add_expected, sample);
	note_capture(sample, capture_native(sink.capture));
}

__attribute__((noinline)) void sample_take_alone(void *arg)
{
	struct sample *sample = arg;

	sample->depth = 0;
	note_capture(sample, capture_native(sink.capture));
}

static uint64_t expected_at(const struct sample *sample, size_t index)
{
	if (sample->depth <= sink.depth || index < sink.depth / 2)
		return sample->expected[index];
	if (index == sink.depth / 2)
		return WIRE_GAP;
	return sample->expected[sample->depth - (sink.depth - index)];
}

bool sample_agrees(const struct sample *sample)
{
	size_t depth = sample->depth < sink.depth ? sample->depth : sink.depth;
	const struct sink_stack *stack = sample->stack;

	if (!stack) {
		fprintf(stderr, "stack %" PRIu32 " is not defined\n", sample->id);
		return false;
	}
	/* The first frames are two calls in sample_take(), a few instructions apart. */
	for (size_t i = 0; i < depth && i < stack->depth; i++) {
		if (stack->frames[i].addr - expected_at(sample, i) > (i ? 0 : 256)) {
			fprintf(stderr, "frame %zu is %#" PRIx64 ", not %#" PRIx64 "\n", i,
				stack->frames[i].addr, expected_at(sample, i));
			return false;
		}
	}
	if (stack->depth != depth)
		fprintf(stderr, "%zu frames, not %zu\n", stack->depth, depth);
	return stack->depth == depth;
}
