/*
 * The blocks that pools report through mstx. torch_npu and MindSpore leave every field that they do
 * not need uninitialised, so only those named here are ever read, and handles are written for ATB
 * alone.
 */
#include <string.h>

#include "hook/ascend/device.h"
#include "hook/ascend/mstx.h"
#include "hook/driver.h"

#define GAUGE_SLOTS 64

struct range {
	uint32_t user_device;
	void *addr;
	uint64_t size;
};

struct mstx_heap {
	int garbage[2];
	const struct range *range;
};

struct mstx_register_batch {
	void *garbage[2];
	size_t count;
	const struct range *ranges;
	void **handles_out; /* garbage too, but for ATB */
};

/* Our handle for a region is its address, so both kinds of reference mean the same. */
struct region_reference {
	int kind;
	void *addr;
};

struct mstx_unregister_batch {
	size_t count;
	const struct region_reference *references;
};

static_assert(sizeof(struct range) == 24 && sizeof(struct mstx_heap) == 16 &&
		      sizeof(struct mstx_register_batch) == 40 &&
		      sizeof(struct region_reference) == 16,
	      "mstx's layouts");

struct domain {
	const char *name;
	enum source source;
	/* Its heap is memory borrowed for one operation. Otherwise it is the pool's running total.
	 */
	bool nested;
	/* Before 7.2 torch_npu's workspaces share it. Only the other blocks follow a heap event. */
	bool is_shared;
};

static const struct domain domains[] = {
	{ .name = "ptaCaching", .source = SOURCE_PTA },
	{ .name = "ptaWorkspace", .source = SOURCE_PTA_WORKSPACE },
	{ .name = "msleaks", .source = SOURCE_PTA, .is_shared = true },
	{ .name = "mindsporeMemPool", .source = SOURCE_MINDSPORE },
	{ .name = "atb", .source = SOURCE_ATB, .nested = true },
};
#define DOMAIN_COUNT (sizeof(domains) / sizeof(domains[0]))

/* A handle that is not NULL, for what we do not follow. */
static char ignored;

/* The block that this thread's last event, if it was a heap event, was about. */
static HOOK_THREAD_LOCAL const void *announced;

static bool is_workspace(const struct domain *domain, const void *addr)
{
	bool follows_heap = addr == announced;

	announced = NULL;
	return domain->is_shared && !follows_heap;
}

/* torch_npu calls this before every event. */
const void *mstx_create_domain(const char *name)
{
	for (size_t i = 0; name && i < DOMAIN_COUNT; i++)
		if (strcmp(name, domains[i].name) == 0)
			return &domains[i];
	return &ignored;
}

static const struct domain *followed(const void *handle)
{
	for (size_t i = 0; i < DOMAIN_COUNT; i++)
		if (handle == &domains[i])
			return handle;
	return NULL;
}

static struct wire_event describe(enum wire_type type, const struct domain *domain,
				  const struct range *range)
{
	return (struct wire_event){
		.type = type,
		.source = domain->source,
		.device = ascend_device_of_user_id(range->user_device),
		.addr = (uintptr_t)range->addr,
		.size = range->size,
	};
}

static void report_reserved(const struct domain *domain, const struct range *range)
{
	static struct gauge sent[DOMAIN_COUNT][GAUGE_SLOTS];
	struct wire_event event;

	if (!driver_gauge_is_news(&sent[domain - domains][range->user_device % GAUGE_SLOTS],
				  range->size))
		return;
	event = describe(WIRE_RESERVED, domain, range);
	hook_report(&event, 0);
}

void *mstx_register_heap(const void *handle, const struct mstx_heap *heap)
{
	const struct domain *domain = followed(handle);
	struct wire_event event;

	if (!domain || !heap || !heap->range)
		return &ignored;
	if (!domain->nested) {
		announced = heap->range->addr;
		report_reserved(domain, heap->range);
		return &ignored;
	}
	/* Always or never: after an acceptance ATB keeps a pointer that a refusal leaves dangling.
	 */
	if (!hook_wants(FEATURE_ATB))
		return NULL;
	event = describe(WIRE_ARENA_BEGIN, domain, heap->range);
	hook_report(&event, 0);
	return heap->range->addr ? heap->range->addr : &ignored;
}

void mstx_unregister_heap(const void *handle, void *heap)
{
	const struct domain *domain = followed(handle);
	struct wire_event event = { .type = WIRE_ARENA_END, .addr = (uintptr_t)heap };

	if (!domain || !domain->nested)
		return;
	event.source = domain->source;
	hook_report(&event, REPORT_IF_CONNECTED);
}

/* A tensor that a kernel both reads and writes is listed twice. The first of the largest counts. */
static bool is_repeat(const struct mstx_register_batch *batch, size_t index)
{
	const struct range *range = &batch->ranges[index];

	for (size_t i = 0; i < batch->count; i++)
		if (batch->ranges[i].addr == range->addr &&
		    batch->ranges[i].size + (i < index) > range->size)
			return true;
	return false;
}

void mstx_register_regions(const void *handle, const struct mstx_register_batch *batch)
{
	const struct domain *domain = followed(handle);

	if (!domain || !batch || !batch->ranges)
		return;
	for (size_t i = 0; i < batch->count; i++) {
		struct wire_event event = describe(WIRE_BLOCK_ALLOC, domain, &batch->ranges[i]);

		if (domain->nested && batch->handles_out)
			batch->handles_out[i] = batch->ranges[i].addr;
		if (is_repeat(batch, i))
			continue;
		if (is_workspace(domain, batch->ranges[i].addr)) {
			event.source = SOURCE_PTA_WORKSPACE;
			event.flags = ALLOC_UNGAUGED;
		}
		hook_report(&event, REPORT_STACKS);
		driver_sample(event.device, ascend_query_memory, SAMPLE_POOL_EVENT);
	}
}

void mstx_unregister_regions(const void *handle, const struct mstx_unregister_batch *batch)
{
	const struct domain *domain = followed(handle);

	if (!domain || !batch || !batch->references)
		return;
	for (size_t i = 0; i < batch->count; i++) {
		struct wire_event event = {
			.type = WIRE_BLOCK_FREE,
			.source = domain->source,
			.addr = (uintptr_t)batch->references[i].addr,
		};

		/* Such a workspace has gone with its memory, whose address may be in use again. */
		if (!is_workspace(domain, batch->references[i].addr))
			hook_report(&event, REPORT_IF_CONNECTED);
	}
}
