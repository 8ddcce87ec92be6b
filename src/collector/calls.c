#include "collector/calls.h"

#include "model/segment.h"
#include "model/share.h"

#define MAX_OPEN_CALLS 4096

void calls_free(struct calls *calls)
{
	vec_free(&calls->open);
	table_clear(&calls->contexts.belongings);
}

static struct call *find(const struct calls *calls, uint32_t tid)
{
	for (size_t i = calls->open.count; i-- > 0;)
		if (calls->open.items[i].tid == tid)
			return &calls->open.items[i];
	return NULL;
}

/* Gives the thread's last entry, in which nothing is given back yet. NULL if there is none. */
static struct call *find_room(struct calls *calls, uint32_t tid)
{
	struct call *call = find(calls, tid);
	struct call more;

	if (!call || !call->gave_back)
		return call;
	if (calls->open.count >= MAX_OPEN_CALLS)
		return NULL;
	more = (struct call){ tid, call->device, call->is_quiet };
	call = vec_add(&calls->open);
	*call = more;
	return call;
}

static void begin(struct calls *calls, const struct event *event)
{
	struct call *unended;

	while ((unended = find(calls, event->tid)))
		vec_remove(&calls->open, unended - calls->open.items);
	if (calls->open.count < MAX_OPEN_CALLS)
		*vec_add(&calls->open) = (struct call){ event->tid, event->device, event->aux };
}

static void note_giving_back(struct calls *calls, const struct model *model, enum record_type type,
			     const struct event *event)
{
	const struct process *process = model_process(model, event->process);
	struct segment_name name = { event->addr, type == RECORD_HANDLE_RELEASE };
	const struct range *range = name.is_handle ? NULL : range_at(process, event->addr);
	const struct segment *segment = segment_find(process, name);
	struct call *call;

	if (range && range->start != event->addr)
		range = NULL;
	if (type == RECORD_UNMAP)
		segment = range && range->handle ? range_segment(process, range) : NULL;
	if (!segment || !(call = find_room(calls, event->tid)))
		return;
	call->gave_back = type;
	call->is_quiet = false;
	call->segment = *segment;
	call->key = model->tallies.all.items[segment->block.tally].key;
	if (range)
		call->range = *range;
}

static void give_back(struct calls *calls, struct journal *journal, enum record_type type,
		      struct event event)
{
	note_giving_back(calls, journal->model, type, &event);
	journal_event(journal, type, event);
}

/* Either of CUDA's frees takes either kind of memory, and only we know which this is. */
static void free_address(struct calls *calls, struct journal *journal, struct event event)
{
	const struct process *process = model_process(journal->model, event.process);
	const struct block *block = table_find(&process->blocks[SOURCE_STREAM_ORDERED], event.addr);
	struct call *call = block ? find_room(calls, event.tid) : NULL;

	if (!block) {
		give_back(calls, journal, RECORD_DRIVER_FREE, event);
		return;
	}
	if (call) {
		call->gave_back = RECORD_BLOCK_FREE;
		call->segment.block = *block;
		call->key = journal->model->tallies.all.items[block->tally].key;
	}
	event.source = SOURCE_STREAM_ORDERED;
	journal_event(journal, RECORD_BLOCK_FREE, event);
}

static void unmap(struct calls *calls, struct journal *journal, struct event event)
{
	uint64_t end = event.addr + event.size;
	const struct range *range;
	uint64_t next;

	event.size = 0;
	do {
		range = range_at(model_process(journal->model, event.process), event.addr);
		next = range ? range->start + range->size : end;
		give_back(calls, journal, RECORD_UNMAP, event);
		event.addr = next;
	} while (next < end);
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

static void restore_block(struct journal *journal, const struct call *call, struct event event)
{
	event.addr = call->segment.block.addr;
	event.size = call->segment.block.size;
	event.stack = call->key.stack;
	event.device = call->key.device;
	event.source = call->key.source;
	journal_event(journal, RECORD_BLOCK_ALLOC, event);
}

/* In ordinary records, so that no reader of the stream needs to know about failed frees. */
static void take_back(struct journal *journal, const struct call *call, const struct event *end)
{
	struct event event = { end->time_ns, .process = end->process, .tid = end->tid };
	struct event handle = event, map = event;
	bool was_destroyed = call->segment.references <= 1;

	if (call->gave_back == RECORD_BLOCK_FREE) {
		restore_block(journal, call, event);
		return;
	}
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

static void end(struct calls *calls, struct journal *journal, const struct event *event)
{
	struct call *call = find(calls, event->tid);

	if (!call || !call->is_quiet)
		calls->last_end_ns = MAX(calls->last_end_ns, event->time_ns);
	for (; call; call = find(calls, event->tid)) {
		if (event->aux && call->gave_back)
			take_back(journal, call, event);
		vec_remove(&calls->open, call - calls->open.items);
	}
}

bool calls_take(struct calls *calls, struct journal *journal, enum wire_type type,
		const struct event *event)
{
	switch (type) {
	case WIRE_CALL_BEGIN:
		begin(calls, event);
		break;
	case WIRE_CALL_END:
		end(calls, journal, event);
		break;
	case WIRE_DRIVER_ALLOC:
		contexts_add(&calls->contexts, journal, RECORD_DRIVER_ALLOC, *event);
		break;
	case WIRE_HOST_REGISTER:
		contexts_add(&calls->contexts, journal, RECORD_HOST_REGISTER, *event);
		break;
	case WIRE_DRIVER_FREE:
		free_address(calls, journal, *event);
		break;
	case WIRE_HANDLE_RELEASE:
		give_back(calls, journal, RECORD_HANDLE_RELEASE, *event);
		break;
	case WIRE_UNMAP:
		unmap(calls, journal, *event);
		break;
	case WIRE_BACKING:
		calls->last_end_ns = MAX(calls->last_end_ns, event->time_ns);
		journal_event(journal, RECORD_BACKING, *event);
		break;
	case WIRE_CONTEXT_END:
		contexts_end(&calls->contexts, journal, *event);
		break;
	default:
		return false;
	}
	return true;
}

bool calls_disturb(const struct calls *calls, const struct model *model, uint32_t process,
		   unsigned device, uint64_t since_ns)
{
	bool has_used = model_usage(model, process, device);

	vec_each(call, &calls->open)
		if (!call->is_quiet && (has_used || call->device == device))
			return true;
	return has_used && calls->last_end_ns > since_ns;
}
