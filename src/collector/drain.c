#include "collector/drain.h"

#include "collector/by_address.h"
#include "collector/janitor.h"
#include "collector/procfs.h"
#include "collector/ranks.h"

#define MAX_EVENTS_A_PASS 32768
#define MAX_DEFINITIONS_A_PEEK 4096
#define RELEASE_EVERY 4096
#define LEAVE_NS_AN_ITEM (3 * MICROSECOND) /* ten times what an idle machine takes */
#define LONGEST_LEAVE_NS (20 * SECOND)

static const uint8_t record_types[] = {
	[WIRE_BLOCK_ALLOC] = RECORD_BLOCK_ALLOC,
	[WIRE_BLOCK_FREE] = RECORD_BLOCK_FREE,
	[WIRE_RESERVED] = RECORD_RESERVED,
	[WIRE_ARENA_BEGIN] = RECORD_ARENA_BEGIN,
	[WIRE_ARENA_END] = RECORD_ARENA_END,
	[WIRE_DRIVER_FAILURE] = RECORD_DRIVER_FAILURE,
	[WIRE_HANDLE_RETAIN] = RECORD_HANDLE_RETAIN,
	[WIRE_MAP] = RECORD_MAP,
	[WIRE_HANDLE_EXPORT] = RECORD_HANDLE_EXPORT,
	[WIRE_HANDLE_IMPORT] = RECORD_HANDLE_IMPORT,
	[WIRE_HOST_UNREGISTER] = RECORD_HOST_UNREGISTER,
	[WIRE_PHASE_END] = RECORD_PHASE_END,
	[WIRE_REFUSAL] = RECORD_REFUSAL,
	[WIRE_MARK] = RECORD_MARK,
	[WIRE_PHASE_BEGIN] = RECORD_PHASE_BEGIN,
};

static void hold_next(struct member *member, size_t caption_len)
{
	if (member->aliases.all.count && member->next.type != WIRE_DEVICE_IDENTITY)
		member->next.device = aliases_apply(&member->aliases, member->next.device);
	member->translator.caption_len = caption_len;
	member->has_next = true;
}

__attribute__((noinline)) static bool peek_slowly(struct member *member, uint64_t now_ns)
{
	union {
		uint8_t bytes[WIRE_MAX_RECORD_BYTES];
		struct wire_event event;
	} record;

	for (int i = 0; member_has_ring(member) && !member->has_next; i++) {
		size_t len;

		if (i == MAX_DEFINITIONS_A_PEEK)
			return false;
		len = ring_reader_next(&member->reader, &record, now_ns);
		if (!len)
			break;
		if (record.bytes[0] >= WIRE_FIRST_EVENT && len >= sizeof(record.event) &&
		    len - sizeof(record.event) <=
			    (record.bytes[0] < WIRE_FIRST_WITH_TEXT ? 0 : WIRE_MAX_CAPTION_BYTES)) {
			memcpy(member->translator.caption, record.bytes + sizeof(record.event),
			       len - sizeof(record.event));
			member->next = record.event;
			hold_next(member, len - sizeof(record.event));
		} else if (!translator_define(&member->translator, &record, len)) {
			member->unsound++;
		}
	}
	return true;
}

/* Takes in definitions up to the next event. False if it gave up before the ring was empty. */
static inline bool peek(struct member *member, uint64_t now_ns)
{
	if (member->has_next || !member_has_ring(member))
		return true;
	if (!ring_reader_next_event(&member->reader, &member->next))
		return peek_slowly(member, now_ns);
	hold_next(member, 0);
	return true;
}

static bool gauge_is(const struct model *model, unsigned device, enum tally_kind kind,
		     int64_t bytes)
{
	const struct tally *tally = tallies_find(
		&model->tallies, &(struct tally_key){ .device = device, .kind = kind });

	return tally && tally->value.blocks && tally->value.bytes == bytes;
}

/* The driver takes a dying process's memory back before we hear of the death. */
static bool sharer_has_died(const struct members *members, const struct member *asker,
			    unsigned device)
{
	vec_each(other, &members->all)
		if (*other != asker && model_usage(members->journal->model, (*other)->id, device) &&
		    ((*other)->is_gone || procfs_start_time((*other)->pid) != (*other)->start_time))
			return true;
	return false;
}

/* Free memory can be set against our totals only if nothing moved while the driver was asked. */
static bool take_sample(struct members *members, const struct member *asker, struct event event,
			uint64_t asked_ns)
{
	const struct model *model = members->journal->model;
	const struct device *device = model_device(model, event.device);
	int64_t ours = device ? device->usage.sources[SOURCE_DRIVER].used : 0;
	bool is_news =
		!gauge_is(model, event.device, TALLY_UNEXPLAINED, event.size - event.aux - ours);
	bool is_sound = true;

	vec_each(member, &members->all)
		if (calls_disturb(&(*member)->calls, model, (*member)->id, event.device, asked_ns))
			is_sound = false;
	if (is_news && is_sound && sharer_has_died(members, asker, event.device))
		is_sound = false;
	if (!is_sound)
		event.aux = UNKNOWN;
	if ((is_news && is_sound) || !gauge_is(model, event.device, TALLY_CAPACITY, event.size))
		journal_event(members->journal, RECORD_DEVICE, event);
	return is_sound;
}

bool drain_offer_sample(struct members *members, unsigned device, int64_t capacity,
			int64_t free_bytes, uint64_t asked_ns)
{
	return take_sample(members, NULL,
			   (struct event){ .size = capacity, .aux = free_bytes, .device = device },
			   asked_ns);
}

static void take_own_sample(struct members *members, const struct member *asker, struct event event)
{
	uint64_t asked_ns = event.aux;

	if (event.flags & SAMPLE_MISSING) {
		journal_event(members->journal, RECORD_DEVICE, event);
		return;
	}
	event.aux = (int64_t)event.addr;
	event.addr = 0;
	if (take_sample(members, asker, event, asked_ns))
		members->journal
			->sampled_ns[event.device % ARRAY_LEN(members->journal->sampled_ns)] =
			asked_ns;
}

/* An event that is no record as it stands. */
__attribute__((noinline)) static void take_other(struct members *members, struct member *member,
						 struct event event)
{
	const struct wire_event *wire = &member->next;

	if (calls_take(&member->calls, members->journal, wire->type, &event))
		return;
	if (wire->type == WIRE_DEVICE_IDENTITY)
		aliases_learn(&member->aliases, &members->cards, wire);
	else if (wire->type == WIRE_DEVICE_SAMPLE)
		take_own_sample(members, member, event);
	else if (wire->type == WIRE_HEAP_CALL)
		member->unsound += !heap_calls_take(&member->heap, members->journal, &event);
	else if (wire->type == WIRE_RIVAL && wire->source == SOURCE_HEAP)
		heap_calls_give_up(&member->heap, members->journal, &event);
	else if (wire->type == WIRE_RIVAL)
		journal_notice(members->journal,
			       "%s (%s), and gets the pools' events and the marks. Unset it to see "
			       "them here.",
			       NOTICE_OF_MSTX_RIVAL,
			       model_string(members->journal->model, event.stack));
	else if (wire->type == WIRE_LABEL)
		labels_enter(&member->translator.labels, members->journal, event.tid, wire->aux,
			     event.stack);
	else if (wire->type == WIRE_LABEL_END)
		labels_leave(&member->translator.labels, event.tid, wire->aux);
	else if (operators_handle(wire->type))
		member->unsound += !operators_take(&member->translator, event, wire);
	else if (!by_address_take(members, member, event))
		member->unsound++;
}

/* All but the time, and field by field, since a whole that is copied at once would stall. */
static inline void translate(struct event *event, const struct member *member, uint32_t stack)
{
	const struct wire_event *wire = &member->next;

	event->addr = wire->addr;
	event->size = (int64_t)MIN(wire->size, (uint64_t)INT64_MAX);
	event->aux = (int64_t)wire->aux;
	event->process = member->id;
	event->tid = wire->tid;
	event->stack = stack;
	event->device = wire->device;
	event->source = wire->source;
	event->module = wire->module;
	event->space = wire->space;
	event->pages = wire->pages;
	event->flags = wire->flags;
}

static inline void take(struct members *members, struct member *member, uint64_t time_ns)
{
	const struct wire_event *wire = &member->next;
	enum record_type type = wire->type < ARRAY_LEN(record_types) ? record_types[wire->type] : 0;
	bool has_stack = wire->native_stack | wire->python_stack | wire->origin;
	uint32_t stack = has_stack || wire->type != WIRE_BLOCK_FREE
				 ? translator_stack(&member->translator, wire)
				 : 0;

	member->has_next = false;
	members->captures[wire->way]++;
	if (type) {
		struct record *record = journal_queue(members->journal, time_ns);

		record->type = type;
		translate(&record->event, member, stack);
	} else {
		struct event event = { .time_ns = time_ns };

		translate(&event, member, stack);
		journal_flush(members->journal);
		take_other(members, member, event);
	}
}

static void release(struct members *members, struct member *member, uint64_t now_ns)
{
	int64_t lost;

	journal_flush(members->journal);
	if (!member_has_ring(member))
		return;
	ring_reader_release(&member->reader, now_ns + members->leave_ns);
	lost = (int64_t)MIN(ring_reader_lost(&member->reader) + member->unsound,
			    (uint64_t)MAX_BLOCK_BYTES);
	if (lost <= model_process(members->journal->model, member->id)->lost_events)
		return;
	member->calls.open.count = 0; /* their ends may be among the lost */
	journal_event(members->journal, RECORD_LOST,
		      (struct event){ .process = member->id, .size = lost });
}

/*
 * A keyframe or a fold takes as long as the model is large. The heartbeat is dated that far ahead,
 * or a hook would take the silence for our death, and drop events.
 */
static uint64_t leave_needed_ns(const struct members *members)
{
	const struct model *model = members->journal->model;
	uint64_t items = model->tallies.all.count * 8 + model->defs.traces.count * 8;

	vec_each(member, &members->all)
		for (int source = 0; source < SOURCE_COUNT; source++)
			items += model_process(model, (*member)->id)->blocks[source].count;
	return MIN(items * LEAVE_NS_AN_ITEM, LONGEST_LEAVE_NS);
}

/* A time that the job has scribbled on must neither block its ring nor move the job's clock. */
static uint64_t time_of_next(const struct member *member, uint64_t now_ns)
{
	uint64_t time_ns = member->next.time_ns;

	return time_ns > now_ns && time_ns > clock_now_ns() ? 0 : time_ns;
}

/* The member whose event or end is first, if due. *until_ns becomes the time of the runner-up. */
static struct member *earliest(const struct members *members, uint64_t now_ns, uint64_t *until_ns)
{
	uint64_t first_ns = *until_ns = now_ns - DRAIN_DELAY_NS;
	struct member *first = NULL;

	vec_each(member, &members->all) {
		uint64_t time_ns = (*member)->has_next	? time_of_next(*member, now_ns)
				   : (*member)->is_gone ? (*member)->end_ns
							: UINT64_MAX;

		if (time_ns <= first_ns) {
			*until_ns = first_ns;
			first_ns = time_ns;
			first = *member;
		} else {
			*until_ns = MIN(*until_ns, time_ns);
		}
	}
	return first;
}

void drain_tell_captures(struct members *members)
{
	for (int way = WAY_MEMO; way < WAY_COUNT; way++)
		if (members->captures[way] != members->journal->model->captures[way])
			journal_event(
				members->journal, RECORD_CAPTURES,
				(struct event){ .size = members->captures[way], .module = way });
}

struct drained drain(struct members *members, uint64_t now_ns)
{
	struct drained drained = { .is_caught_up = true };
	struct member *member;
	uint64_t until_ns, time_ns;

	if (members->journal->model->job.features & FEATURE_WHOLE_HEAP)
		members->leave_ns = leave_needed_ns(members);
	vec_each(each, &members->all) {
		member_follow_exit(*each, now_ns);
		drained.is_caught_up &= peek(*each, now_ns);
	}
	while (drained.is_caught_up && (member = earliest(members, now_ns, &until_ns))) {
		if (!member->has_next) {
			release(members, member, now_ns);
			ranks_settle(members); /* it may have named its rank as it left */
			members_end(members, member);
			continue;
		}
		while (drained.is_caught_up && member->has_next &&
		       (time_ns = time_of_next(member, now_ns)) <= until_ns) {
			take(members, member, time_ns);
			if (++drained.events % RELEASE_EVERY == 0)
				release(members, member, clock_now_ns());
			drained.is_caught_up =
				peek(member, now_ns) && drained.events < MAX_EVENTS_A_PASS;
		}
	}
	now_ns = clock_now_ns();
	vec_each(each, &members->all)
		release(members, *each, now_ns);
	janitor_step(members);
	return drained;
}
