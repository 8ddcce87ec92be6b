#include "collector/calls.h"

#include "model/segment.h"
#include "model/share.h"

#define MAX_OPEN_CALLS 4096

static struct call *find(const struct calls *calls, uint32_t tid)
{
	vec_each(call, &calls->open)
		if (call->tid == tid)
			return call;
	return NULL;
}

void calls_begin(struct calls *calls, const struct event *event)
{
	struct call *call = find(calls, event->tid);

	if (!call && calls->open.count < MAX_OPEN_CALLS)
		call = vec_add(&calls->open);
	if (call)
		*call = (struct call){ .tid = event->tid, .device = event->device };
}

void calls_note_giving_back(struct calls *calls, const struct model *model, enum record_type type,
			    const struct event *event)
{
	const struct process *process = model_process(model, event->process);
	struct segment_name name = { event->addr, type == RECORD_HANDLE_RELEASE };
	const struct range *range = name.is_handle ? NULL : range_at(process, event->addr);
	const struct segment *segment = segment_find(process, name);
	struct call *call = find(calls, event->tid);

	if (range && range->start != event->addr)
		range = NULL;
	if (type == RECORD_UNMAP)
		segment = range && range->handle ? range_segment(process, range) : NULL;
	if (!call || !segment)
		return;
	call->gave_back = type;
	call->segment = *segment;
	call->key = model->tallies.all.items[segment->block.tally].key;
	if (range)
		call->range = *range;
}

static void restore_segment(struct journal *journal, const struct call *call, struct event event)
{
	struct tally_key key = call->key;

	event.addr = call->segment.block.addr;
	event.size = call->segment.block.size;
	event.aux = call->range.owner;
	event.stack = key.stack;
	event.device = key.device;
	event.source = key.source;
	event.module = key.module;
	event.space = key.space;
	event.pages = key.pages;
	event.flags = ALLOC_RESTORED | (call->gave_back == RECORD_DRIVER_FREE ? 0 : ALLOC_HANDLE);
	journal_event(journal, RECORD_DRIVER_ALLOC, event);
}

/* If an importer has inherited the memory meanwhile, it keeps it, and this is the import. */
static void restore_shared(struct journal *journal, const struct call *call, struct event event)
{
	bool is_import = call->key.source == SOURCE_IMPORTED ||
			 share_has_owner(journal->model, call->segment.token);

	if (!is_import)
		restore_segment(journal, call, event);
	event.aux = (int64_t)call->segment.token;
	event.stack = call->key.stack;
	event.device = call->key.device;
	journal_event(journal, is_import ? RECORD_HANDLE_IMPORT : RECORD_HANDLE_EXPORT, event);
}

/* The model took the range off its pool's total when it went. */
static void restore_reserved(struct journal *journal, const struct range *range, struct event event)
{
	const struct usage *usage = model_usage(journal->model, event.process, range->device);

	if (!usage || !range->owner || range->blocks)
		return;
	event.device = range->device;
	event.source = range->owner;
	event.size = usage->sources[range->owner].reserved + range->size;
	journal_event(journal, RECORD_RESERVED, event);
}

/* In ordinary records, so that no reader of the stream needs to know about failed frees. */
static void take_back(struct journal *journal, const struct call *call, const struct event *end)
{
	struct event event = { end->time_ns, .process = end->process, .tid = end->tid };
	struct event handle = event, map = event;
	bool was_destroyed = call->segment.references <= 1;

	handle.addr = call->segment.block.addr;
	if (was_destroyed && call->segment.token)
		restore_shared(journal, call, handle);
	else if (was_destroyed)
		restore_segment(journal, call, event);
	else if (call->gave_back == RECORD_HANDLE_RELEASE)
		journal_event(journal, RECORD_HANDLE_RETAIN, handle);
	if (call->gave_back == RECORD_UNMAP) {
		map.addr = call->range.start;
		map.size = call->range.size;
		map.aux = (int64_t)call->range.handle;
		map.source = call->range.owner;
		journal_event(journal, RECORD_MAP, map);
		if (was_destroyed)
			journal_event(journal, RECORD_HANDLE_RELEASE, handle);
	}
	restore_reserved(journal, &call->range, event);
}

void calls_end(struct calls *calls, struct journal *journal, const struct event *event)
{
	struct call *call = find(calls, event->tid);

	calls->last_end_ns = MAX(calls->last_end_ns, event->time_ns);
	if (!call)
		return;
	if (event->aux && call->gave_back)
		take_back(journal, call, event);
	vec_remove(&calls->open, call - calls->open.items);
}

bool calls_disturb(const struct calls *calls, const struct model *model, uint32_t process,
		   unsigned device, uint64_t since_ns)
{
	if (model_usage(model, process, device))
		return calls->open.count || calls->last_end_ns > since_ns;
	vec_each(call, &calls->open)
		if (call->device == device)
			return true;
	return false;
}
