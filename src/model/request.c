#include "model/request.h"

#include "model/books.h"
#include "model/incident.h"
#include "model/names.h"
#include "model/segment.h"

#define SAME_REQUEST_NS (60 * SECOND) /* a retry may follow a long device synchronisation */
#define SEGMENT_ROUNDING (2 * MIB)
#define PIECE_ROUNDING (20 * MIB)
#define STATED_ERROR (GIB / 100) /* of a size in a framework's message */

static uint32_t python_of(const struct model *model, const struct event *event)
{
	return defs_stack(&model->defs, event->stack).python;
}

static struct request *find(const struct process *process, uint32_t tid)
{
	vec_each(request, &process->requests)
		if (request->tid == tid)
			return request;
	return NULL;
}

/* No pool came for the thread's fresh segments, so they count as they are. */
static void settle(struct model *model, struct process *process, struct request *request)
{
	const struct tally *changed = NULL;

	vec_each(name, &request->fresh) {
		struct segment *segment = segment_find(process, *name);

		if (segment && segment->state != SEGMENT_SETTLED &&
		    segment->block.tid == request->tid) {
			segment_restate(model, segment, SEGMENT_SETTLED);
			changed = books_tally(model, segment->block.tally);
		}
	}
	request->fresh.count = 0;
	request->rolling_back = false;
	if (changed)
		books_close(model, changed);
}

/* Goes by the newest that is left, whichever end a rollback starts from. */
static bool holds_pieces(const struct process *process, struct request *request)
{
	for (; request->fresh.count; request->fresh.count--) {
		const struct segment *last =
			segment_find(process, request->fresh.items[request->fresh.count - 1]);

		if (last && last->block.tid == request->tid)
			return last->state == SEGMENT_PIECE;
	}
	return false;
}

/* With no pool block to go by, pieces that add up to the request are the best sign of success. */
static void judge_by_pieces(struct model *model, const struct request *request)
{
	struct incident *incident = model_incident(model, request->incident);

	if (incident)
		incident_judge(model, incident,
			       request->obtained_bytes >= MAX(incident->requested, 1)
				       ? VERDICT_RECOVERED
				       : VERDICT_FAILED);
}

static void finish(struct model *model, struct process *process, struct request *request)
{
	settle(model, process, request);
	judge_by_pieces(model, request);
	vec_free(&request->fresh);
	vec_remove(&process->requests, request - process->requests.items);
}

static void recover(struct model *model, struct request *request, struct incident *incident)
{
	incident_judge(model, incident, VERDICT_RECOVERED);
	request->incident = 0;
}

static void mark_active(struct model *model, struct request *request)
{
	request->active_ns = model->time_ns;
	model->deadline_ns = MIN(model->deadline_ns, model->time_ns + REQUEST_SILENCE_NS);
}

static struct request *start(struct model *model, struct process *process,
			     const struct event *event)
{
	struct request *request;

	if (process->requests.count >= MAX_REQUESTS)
		finish(model, process, &process->requests.items[0]);
	request = vec_add(&process->requests);
	request->tid = event->tid;
	request->python = python_of(model, event);
	request->device = event->device;
	return request;
}

/* The thread's request, unless the event shows that the thread has moved on to other code. */
static struct request *resume(struct model *model, struct process *process,
			      const struct event *event)
{
	struct request *request = find(process, event->tid);
	uint32_t python = python_of(model, event);

	/* An OOM has stacks even when the events around it go without. */
	if (request && ((python && request->python && python != request->python) ||
			model->time_ns - request->active_ns > SAME_REQUEST_NS)) {
		finish(model, process, request);
		return NULL;
	}
	return request;
}

enum segment_state request_driver_alloc(struct model *model, struct process *process,
					const struct event *event)
{
	struct request *request = resume(model, process, event);
	bool poolable = (event->flags & ALLOC_POOLABLE) && event->device != DEVICE_HOST;
	bool is_piece = poolable && (event->flags & ALLOC_HANDLE);
	struct incident *incident = request ? model_incident(model, request->incident) : NULL;

	if (incident && request->device == event->device) {
		mark_active(model, request);
		if (incident_is_in_pieces(incident))
			request->obtained_bytes += is_piece ? event->size : 0;
		else if (event->size == incident->requested)
			recover(model, request, incident);
	}
	if (!poolable)
		return SEGMENT_SETTLED;
	if (request && request->device != event->device) {
		finish(model, process, request);
		request = NULL;
	}
	if (!request)
		request = start(model, process, event);
	if (!is_piece || request->rolling_back || !holds_pieces(process, request))
		settle(model, process, request);
	*vec_add(&request->fresh) = (struct segment_name){ event->addr, is_piece };
	mark_active(model, request);
	return is_piece ? SEGMENT_PIECE : SEGMENT_FRESH;
}

static bool repeats(const struct incident *incident, const struct event *event)
{
	return incident->refuser == REFUSER_DRIVER && incident->first.device == event->device &&
	       incident->first.flags == event->flags && incident->first.size == event->size;
}

void request_driver_failure(struct model *model, struct process *process, const struct event *event)
{
	struct request *request = resume(model, process, event);
	struct incident *incident = request ? model_incident(model, request->incident) : NULL;

	if (request && (incident ? !repeats(incident, event) : request->device != event->device)) {
		finish(model, process, request);
		request = NULL;
		incident = NULL;
	}
	if (!request)
		request = start(model, process, event);
	if (!(event->flags & ALLOC_HANDLE) || !holds_pieces(process, request))
		settle(model, process, request);
	if (!incident)
		incident = incident_open(model, event);
	incident->failures++;
	evidence_note_failure(model, incident);
	request->python = python_of(model, event);
	request->incident = incident->number;
	request->rolling_back = true;
	request->attempt_bytes = event->size;
	request->obtained_bytes = 0;
	mark_active(model, request);
}

static void record_kill(struct model *model, const struct event *event)
{
	struct event kill = { .process = event->process, .device = event->device };
	struct incident *incident = incident_open(model, &kill);

	incident->refuser = REFUSER_KERNEL;
	incident->limit = CLAMP(event->aux, 0, MAX_BLOCK_BYTES);
	evidence_note_failure(model, incident);
	incident_judge(model, incident, VERDICT_FAILED);
}

/* Whether the framework speaks of the request that the driver has just refused. */
static bool is_same_request(const struct incident *incident, const struct event *refusal)
{
	if (incident->refuser != REFUSER_DRIVER || incident->first.device != refusal->device ||
	    !(incident->first.flags & ALLOC_POOLABLE))
		return false;
	return incident_is_in_pieces(incident) ||
	       llabs(incident->first.size - refusal->size) <= SEGMENT_ROUNDING + STATED_ERROR;
}

void request_refusal(struct model *model, struct process *process, const struct event *event)
{
	struct request *request;
	struct incident *incident;

	if (!model_add_usage(model, event->process, event->device))
		return;
	if (event->flags & REFUSAL_KILL) {
		record_kill(model, event);
		return;
	}
	/* Its stack may have a frame more than the failure's: that of the framework's observer. */
	request = find(process, event->tid);
	incident = request ? model_incident(model, request->incident) : NULL;
	if (!incident || model->time_ns - request->active_ns > SAME_REQUEST_NS ||
	    !is_same_request(incident, event)) {
		struct event first = *event;

		if (request)
			finish(model, process, request);
		request = start(model, process, event);
		first.source = SOURCE_DRIVER;
		first.flags = ALLOC_POOLABLE | (event->flags & ALLOC_ROUNDED);
		first.aux = 0;
		incident = incident_open(model, &first);
		request->incident = incident->number;
	}
	settle(model, process, request);
	evidence_note_failure(model, incident);
	incident->refuser = REFUSER_FRAMEWORK;
	incident->limit = CLAMP(event->aux, 0, MAX_BLOCK_BYTES);
	if (incident_is_in_pieces(incident)) {
		incident->requested = MAX(incident->requested, event->size);
		incident->first.flags |= event->flags & ALLOC_ROUNDED;
	}
	request->obtained_bytes = 0;
	incident_judge(model, incident, VERDICT_FAILED);
	mark_active(model, request);
}

void request_settle_thread(struct model *model, struct process *process, uint32_t tid)
{
	struct request *request = find(process, tid);

	if (request)
		settle(model, process, request);
}

/* Pieces stay in doubt: their request may be far from over. */
void requests_settle_device(struct model *model, unsigned device_id)
{
	const struct device *device = model_device(model, device_id);

	if (!device || device->usage.fresh == device->usage.pieces)
		return;
	vec_each(process, &model->processes)
		vec_each(request, &process->requests)
			if (request->device == device_id && !holds_pieces(process, request))
				settle(model, process, request);
}

void request_driver_release(struct model *model, struct process *process, const struct event *event,
			    const struct segment *segment)
{
	struct request *request = find(process, event->tid);
	struct incident *incident = request ? model_incident(model, request->incident) : NULL;

	if (incident)
		mark_active(model, request); /* it is emptying its cache for a retry */
	if (!segment)
		return;
	if (incident && request->rolling_back && segment->state == SEGMENT_PIECE &&
	    segment->block.tid == event->tid && segment->references == 1) {
		request->attempt_bytes += segment->block.size;
		incident->requested = MAX(incident->requested, request->attempt_bytes);
		if (incident->failures == 1)
			incident_forget_piece(incident, &segment->block);
		return;
	}
	if (segment->references == 1 && segment->state != SEGMENT_PIECE)
		evidence_note_departure(model, &segment->block, 0);
	if (segment->state != SEGMENT_SETTLED && (request = find(process, segment->block.tid)))
		settle(model, process, request);
	requests_settle_device(model, books_tally(model, segment->block.tally)->key.device);
}

/* A smaller block from the same line is a program that caught the error and asked for less. */
static bool answers(const struct request *request, const struct incident *incident, int64_t size)
{
	int64_t asked = incident->requested, piece = incident->first.size;

	if (incident->refuser == REFUSER_FRAMEWORK)
		return size > asked / 2 && llabs(size - asked) <= PIECE_ROUNDING + STATED_ERROR;
	if (!incident_is_in_pieces(incident))
		return size <= asked && size > MAX(asked - SEGMENT_ROUNDING, asked / 2);
	/* When the very first piece failed, any size is within a piece of the request. */
	return size > asked - piece && (request->obtained_bytes >= piece || size >= asked);
}

void request_pool_alloc(struct model *model, struct process *process, const struct event *event)
{
	struct request *request = resume(model, process, event);
	struct incident *incident;

	if (!request || request->device != event->device || source_info(event->source)->nested)
		return;
	incident = model_incident(model, request->incident);
	if (incident && answers(request, incident, event->size)) {
		incident->served_size = event->size;
		recover(model, request, incident);
	}
	request->obtained_bytes = 0;
	finish(model, process, request);
}

/* A retry frees only what is cached. A thread that frees a tensor has been given its error. */
void request_pool_free(struct model *model, struct process *process, const struct event *event)
{
	const struct source_info *source = source_info(event->source);
	struct request *request = find(process, event->tid);

	if (!request || !request->incident || !source->caches || source->nested ||
	    source->fills_ranges)
		return;
	request->obtained_bytes = 0;
	finish(model, process, request);
}

/* Returns when to look again. */
static uint64_t check_deadline(struct model *model, struct process *process,
			       struct request *request)
{
	const struct incident *incident = model_incident(model, request->incident);
	uint64_t silent_ns = request->active_ns + REQUEST_SILENCE_NS;
	uint64_t overdue_ns = incident ? incident->first.time_ns + REQUEST_LONGEST_NS : UINT64_MAX;

	if (model->time_ns >= silent_ns) {
		settle(model, process, request);
		judge_by_pieces(model, request);
		return UINT64_MAX;
	}
	if (model->time_ns < overdue_ns)
		return MIN(silent_ns, overdue_ns);
	if (incident && incident->verdict == VERDICT_OPEN)
		judge_by_pieces(model, request);
	return silent_ns;
}

void requests_check_deadlines(struct model *model)
{
	model->deadline_ns = UINT64_MAX;
	vec_each(process, &model->processes) {
		for (size_t i = process->requests.count; i-- > 0;) {
			struct request *request = &process->requests.items[i];
			uint64_t next_ns = check_deadline(model, process, request);
			const struct incident *incident = model_incident(model, request->incident);

			model->deadline_ns = MIN(model->deadline_ns, next_ns);
			/* One that failed stays, since a late success corrects the verdict. */
			if (next_ns == UINT64_MAX &&
			    (!incident || incident->verdict != VERDICT_FAILED))
				finish(model, process, request);
		}
	}
}

void requests_end(struct model *model, struct process *process)
{
	while (process->requests.count)
		finish(model, process, &process->requests.items[0]);
	vec_free(&process->requests);
	/* Its blocks are about to go, and another process's incident may still want them. */
	vec_each(incident, &model->incidents)
		if (model_usage(model, process - model->processes.items, incident->first.device))
			evidence_complete(model, incident);
	vec_each(index, &process->usages)
		requests_settle_device(model, model->usages.items[*index].device);
}
