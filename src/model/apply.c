/* Takes each record to the part of the model that it changes. */
#include "model/model.h"

#include "model/backing.h"
#include "model/books.h"
#include "model/fold.h"
#include "model/names.h"
#include "model/op_apply.h"
#include "model/pool.h"
#include "model/registration.h"
#include "model/request.h"
#include "model/sample.h"
#include "model/segment.h"
#include "model/share.h"
#include "model/streak.h"
#include "util/table_inline.h"

#define MAX_LISTED_STRINGS 4096

static void close_books(struct model *model, const struct tally *changed)
{
	if (changed)
		books_close(model, changed);
}

static void close_below_peak(struct model *model, const struct tally *changed)
{
	if (changed)
		books_close_below_peak(model, changed);
}

static void driver_alloc(struct model *model, struct process *process, const struct event *event)
{
	enum segment_state state;

	if (!event->addr || !source_info(event->source)->from_driver)
		return;
	if (event->flags & ALLOC_RESTORED) {
		close_below_peak(model, segment_add(model, process, event, SEGMENT_SETTLED));
		return;
	}
	state = request_driver_alloc(model, process, event);
	close_books(model, segment_add(model, process, event, state));
}

static void release(struct model *model, struct process *process, const struct event *event,
		    bool is_handle)
{
	struct segment_name name = { event->addr, is_handle };

	request_driver_release(model, process, event, segment_find(process, name));
	close_below_peak(model, segment_release(model, process, name));
}

static void driver_free(struct model *model, struct process *process, const struct event *event)
{
	pool_before_driver_free(model, process, event->addr);
	release(model, process, event, false);
}

static void handle_release(struct model *model, struct process *process, const struct event *event)
{
	release(model, process, event, true);
}

static void handle_retain(struct model *model, struct process *process, const struct event *event)
{
	struct segment *segment = table_find(&process->handles, event->addr);

	(void)model;
	if (segment)
		segment->references++;
}

static void map(struct model *model, struct process *process, const struct event *event)
{
	request_driver_release(model, process, event, NULL); /* a sign of life */
	close_books(model, range_map(model, process, event));
}

static void unmap(struct model *model, struct process *process, const struct event *event)
{
	const struct range *range = range_at(process, event->addr);

	request_driver_release(model, process, event, range ? range_segment(process, range) : NULL);
	close_below_peak(model, range_unmap(model, process, event->addr));
}

static void driver_failure(struct model *model, struct process *process, const struct event *event)
{
	if (model_add_usage(model, event->process, event->device))
		request_driver_failure(model, process, event);
}

static void count_lost(struct model *model, struct process *process, const struct event *event)
{
	model->lost_events += event->size - process->lost_events;
	process->lost_events = event->size;
}

/* From the newest, which are the likeliest to be alive. */
static bool device_is_in_use(const struct model *model, unsigned device)
{
	for (size_t i = model->usages.count; i-- > 0;) {
		const struct usage *usage = &model->usages.items[i];

		if (usage->device == device && !model->processes.items[usage->process].ended)
			return true;
	}
	return false;
}

static void clear_tally(struct model *model, struct tally *tally)
{
	struct tally_value left = tally->left = tally->value;

	if (tally->key.kind == TALLY_BLOCKS)
		books_add(model, tally,
			  (struct tally_value){ -left.bytes, -left.blocks, -left.part });
	else
		books_set_gauge(model, tally, (struct tally_value){ 0 });
}

/* The kernel takes back all that a process held. That is no free: the counts stay as they are. */
static void end_process(struct model *model, struct process *process, const struct event *event)
{
	const struct tally *changed[MAX_DEVICES] = { 0 };

	(void)event;
	requests_end(model, process);
	timeline_end_process(model, process);
	process->ended = true;
	process->ended_ns = model->time_ns;
	share_hand_on_all(model, process);
	process_free_memory(process);
	vec_each(index, &process->usages) {
		const struct usage *usage = &model->usages.items[*index];

		books_add_asleep(model, usage->process, usage->device, -usage->asleep);
	}
	vec_each(id, &process->tallies) {
		struct tally *tally = books_tally(model, *id);

		clear_tally(model, tally);
		changed[tally->device] = tally;
	}
	for (size_t i = 0; i < model->devices.count; i++) {
		unsigned device = model->devices.items[i].usage.device;

		close_books(model, changed[i]);
		/* Nobody is left to ask the driver, so the last answer no longer holds. */
		if (changed[i] && !device_is_in_use(model, device))
			sample_expire(model, device);
	}
}

static void end_stream(struct model *model, struct process *process, const struct event *event)
{
	(void)process;
	(void)event;
	model->ended = true;
}

static void forget(struct model *model, struct process *process, const struct event *event)
{
	(void)process;
	if (event->module < DEF_KIND_COUNT)
		defs_forget(&model->defs, event->module, event->addr, event->size);
}

static void count_captures(struct model *model, struct process *process, const struct event *event)
{
	(void)process;
	if (event->module < WAY_COUNT)
		model->captures[event->module] = event->size;
}

enum subject {
	OF_PROCESS,
	OF_JOB,
	OF_EITHER
};

static const struct {
	void (*apply)(struct model *model, struct process *process, const struct event *event);
	bool counts; /* as one of the job's events */
	enum subject subject;
} handlers[RECORD_TYPE_LIMIT] = {
	[RECORD_END] = { end_stream, false, OF_JOB },
	[RECORD_PROCESS_END] = { end_process },
	[RECORD_LOST] = { count_lost },
	[RECORD_BLOCK_ALLOC] = { pool_alloc, true },
	[RECORD_BLOCK_FREE] = { pool_free, true },
	[RECORD_RESERVED] = { pool_set_reserved },
	[RECORD_ARENA_BEGIN] = { pool_begin_arena, true },
	[RECORD_ARENA_END] = { pool_end_arena, true },
	[RECORD_DRIVER_ALLOC] = { driver_alloc, true },
	[RECORD_DRIVER_FREE] = { driver_free, true },
	[RECORD_DRIVER_FAILURE] = { driver_failure, true },
	[RECORD_HANDLE_RETAIN] = { handle_retain, true },
	[RECORD_HANDLE_RELEASE] = { handle_release, true },
	[RECORD_MAP] = { map, true },
	[RECORD_UNMAP] = { unmap, true },
	[RECORD_DEVICE] = { sample_device, false, OF_JOB },
	[RECORD_RSS] = { sample_rss },
	[RECORD_RESIDENT] = { sample_resident },
	[RECORD_MAPPED_FILE] = { sample_mapped_file },
	[RECORD_OTHERS] = { sample_others, false, OF_JOB },
	[RECORD_CONTEXTS] = { sample_contexts, false, OF_JOB },
	[RECORD_STRANGER] = { sample_stranger, false, OF_JOB },
	[RECORD_MARK] = { timeline_mark, false, OF_EITHER },
	[RECORD_PHASE_BEGIN] = { timeline_begin },
	[RECORD_PHASE_END] = { timeline_end },
	[RECORD_HANDLE_EXPORT] = { share_export, true },
	[RECORD_HANDLE_IMPORT] = { share_import, true },
	[RECORD_HOST_REGISTER] = { registration_begin, true },
	[RECORD_HOST_UNREGISTER] = { registration_end, true },
	[RECORD_BACKING] = { backing_resize, true },
	[RECORD_REFUSAL] = { request_refusal },
	[RECORD_RELABEL] = { pool_relabel },
	[RECORD_OP_BEGIN] = { op_begin, true },
	[RECORD_OP_END] = { op_end },
	[RECORD_ACCESS] = { op_access, true },
	[RECORD_KERNEL_LAUNCH] = { op_launch, true },
	[RECORD_KERNEL_RUN] = { op_kernel_run },
	[RECORD_WATCH] = { op_watch },
	[RECORD_FOLD] = { fold, false, OF_JOB },
	[RECORD_FORGET] = { forget, false, OF_JOB },
	[RECORD_CAPTURES] = { count_captures, false, OF_JOB },
};

static void apply_event(struct model *model, enum record_type type, const struct event *event)
{
	struct process *process = NULL;

	model->time_ns = MAX(model->time_ns, event->time_ns);
	if (model->time_ns >= model->deadline_ns)
		requests_check_deadlines(model);
	/* A request that failed may be of any size: an absurd one is itself the answer. */
	if (event->source >= SOURCE_COUNT || event->size < 0 ||
	    (event->size > MAX_BLOCK_BYTES && type != RECORD_DRIVER_FAILURE &&
	     type != RECORD_REFUSAL))
		return;
	if (!handlers[type].apply)
		return;
	if (handlers[type].subject == OF_PROCESS ||
	    (handlers[type].subject == OF_EITHER && event->process)) {
		process = model_process(model, event->process);
		if (!process)
			process = model_add_process(model, event->process);
		if (!process || process->ended)
			return;
	}
	model->events += handlers[type].counts;
	handlers[type].apply(model, process, event);
	if (model->operators)
		op_follow(model, type, event);
}

void model_apply(struct model *model, const struct record *record)
{
	struct process *process;

	switch (record->type) {
	case RECORD_STRING:
		defs_set_string(&model->defs, record->id, record->string.bytes, record->string.len);
		break;
	case RECORD_FRAME:
		defs_set_frame(&model->defs, record->id, &record->frame);
		break;
	case RECORD_TRACE:
		defs_set_trace(&model->defs, record->id, record->trace);
		break;
	case RECORD_STACK:
		defs_set_stack(&model->defs, record->id, record->stack);
		break;
	case RECORD_SOURCE_LINE:
		defs_set_line(&model->defs, record->source_line.file, record->source_line.line,
			      record->source_line.text);
		break;
	case RECORD_JOB:
		model->job = record->job;
		break;
	case RECORD_ARGUMENT:
		if (model->arguments.count < MAX_LISTED_STRINGS)
			*vec_add(&model->arguments) = record->id;
		break;
	case RECORD_NOTICE:
		if (model->notices.count < MAX_LISTED_STRINGS)
			*vec_add(&model->notices) = record->id;
		break;
	case RECORD_PROCESS:
		process = model_add_process(model, record->id);
		if (process && process_is_vacant(process)) {
			process->ended = false;
			process->started_ns = model->time_ns;
		}
		if (process)
			process->info = record->process;
		break;
	case RECORD_JOB_EXIT:
		model->exit = record->exit;
		model->exited = true;
		break;
	default:
		if (record->type >= RECORD_FIRST_EVENT && record->type < RECORD_TYPE_LIMIT)
			apply_event(model, record->type, &record->event);
	}
}

static void prefetch_block(const struct model *model, const struct record *record)
{
	const struct process *process;

	if ((record->type == RECORD_BLOCK_ALLOC || record->type == RECORD_BLOCK_FREE) &&
	    record->event.source < SOURCE_COUNT &&
	    (process = model_process(model, record->event.process)))
		table_prefetch(&process->blocks[record->event.source], record->event.addr);
}

void model_apply_all(struct model *model, const struct record *records, size_t count)
{
	for (size_t i = 0; i < count;) {
		if (i + RECORDS_AHEAD < count)
			prefetch_block(model, &records[i + RECORDS_AHEAD]);
		if (streak_may_have(&records[i]))
			i += streak_apply(model, &records[i], count - i);
		else
			model_apply(model, &records[i++]);
	}
}
