#include "export/replay.h"

#include "analysis/ledger.h"
#include "export/replay_blocks.h"

#define MAX_OPEN_OPS 1024 /* of one process; past that, one of the oldest thread's is ended */

#define TELL(replay, what, ...) \
	((replay)->listener->what ? (replay)->listener->what(replay, ##__VA_ARGS__) : (void)0)

bool replay_wants_process(const struct replay *replay, uint32_t process)
{
	uint32_t pid = replay->machine->report.pid;

	return !pid || !process || replay_pid(replay, process) == pid;
}

void replay_put_phase_name(struct buf *out, const struct replay *replay, const struct phase *phase)
{
	if (phase->step)
		buf_printf(out, "step %u", phase->step);
	else
		buf_puts(out, model_string(replay->model, phase->name));
}

const struct replayed_op *replay_op(const struct replay *replay, uint32_t process, uint32_t tid)
{
	const struct replayed_process *own =
		process < replay->processes.count ? &replay->processes.items[process] : NULL;

	for (size_t i = own ? own->ops.count : 0; i-- > 0;)
		if (own->ops.items[i].tid == tid)
			return &own->ops.items[i];
	return NULL;
}

int64_t replay_free_at(const struct replay *replay, const struct incident *incident)
{
	struct ledger ledger;

	ledger_compute(&ledger, replay->model, &incident->moment,
		       (struct scope){ incident->first.device });
	ledger_free(&ledger);
	return ledger.free;
}

static void end_op(struct replay *replay, const struct replayed_op *op)
{
	struct replayed_process *own = replay_process(replay, op->process);

	TELL(replay, end_op, op);
	free(op->name); /* NOLINT(clang-analyzer-unix.Malloc): it is then taken off the list. */
	vec_remove(&own->ops, op - own->ops.items);
}

static void begin_op(struct replay *replay, const struct event *event)
{
	struct replayed_process *own = replay_process(replay, event->process);
	const struct replayed_op *outer;
	struct replayed_op *op;
	uint32_t depth;

	if (own->ops.count >= MAX_OPEN_OPS)
		end_op(replay, replay_op(replay, event->process, own->ops.items[0].tid));
	outer = replay_op(replay, event->process, event->tid);
	depth = outer ? outer->depth + 1 : 0;
	op = vec_add(&own->ops);
	*op = (struct replayed_op){ xstrdup(model_string(replay->model, event->aux)),
				    event->process,
				    event->tid,
				    depth,
				    event->module < OP_KIND_COUNT ? event->module : OP_ATEN,
				    event->device };
	TELL(replay, begin_op, op);
}

static void end_phase(struct replay *replay, uint32_t id, size_t index, bool is_unfinished)
{
	const struct process *process = model_process(replay->model, id);
	struct phase phase =
		phase_so_far(replay->model, process, &process->progress.open.items[index]);

	phase.end_ns = replay->now_ns;
	phase.unfinished = is_unfinished;
	TELL(replay, end_phase, id, &phase);
}

static void close_process(struct replay *replay, uint32_t id, enum departure why)
{
	struct replayed_process *own = replay_process(replay, id);

	while (own->ops.count)
		end_op(replay, &own->ops.items[own->ops.count - 1]);
	vec_free(&own->ops);
	for (size_t i = model_process(replay->model, id)->progress.open.count; i-- > 0;)
		end_phase(replay, id, i, true);
	replay_blocks_release(replay, id, why);
	TELL(replay, end_process, id, why);
}

static bool is_told_of(const struct replay *replay, uint32_t id)
{
	const struct process *process = id ? model_process(replay->model, id) : NULL;

	return process && !process->ended && replay_wants_process(replay, id);
}

static void tell_incidents(struct replay *replay, uint64_t from_ns)
{
	vec_each(incident, &replay->model->incidents)
		if (incident->number > replay->told_incidents &&
		    incident->first.time_ns >= from_ns &&
		    replay_wants_process(replay, incident->first.process) &&
		    export_wants_device(replay->job, incident->first.device))
			TELL(replay, incident, incident,
			     model_incident(replay->machine->report.model, incident->number));
	replay->told_incidents = model_incident_count(replay->model);
}

static void resume(struct replay *replay, const struct model *model)
{
	const struct export_machine *machine = replay->machine;

	replay->model = model;
	replay->now_ns = MAX(replay->now_ns, model->time_ns);
	replay_stacks_reset(&replay->stacks);
	TELL(replay, resume);
	replay_blocks_restate(replay);
	for (uint32_t id = 1; id < model->processes.count; id++)
		if (is_told_of(replay, id))
			vec_each(phase, &model_process(model, id)->progress.open)
				TELL(replay, begin_phase, id, phase);
	tell_incidents(replay, machine->is_cut ? machine->from_ns : 0);
}

static void suspend(struct replay *replay, enum departure why)
{
	for (uint32_t id = 1; id < replay->model->processes.count; id++)
		if (is_told_of(replay, id))
			close_process(replay, id, why);
	TELL(replay, pause, why);
}

/* What ends is told while the model still has it. */
static void tell_endings(struct replay *replay, enum record_type type, const struct event *event)
{
	const struct progress *progress = &model_process(replay->model, event->process)->progress;
	const struct replayed_op *op;

	if (type == RECORD_PROCESS_END)
		close_process(replay, event->process, DEPARTURE_WITH_PROCESS);
	if (type == RECORD_OP_END && (op = replay_op(replay, event->process, event->tid)))
		end_op(replay, op);
	if (type == RECORD_PHASE_BEGIN && progress->open.count >= MAX_OPEN_PHASES)
		end_phase(replay, event->process, 0, true);
	for (size_t i = type == RECORD_PHASE_END ? progress->open.count : 0; i-- > 0;) {
		if (progress->open.items[i].id == event->addr) {
			end_phase(replay, event->process, i, false);
			break;
		}
	}
}

static void tell_beginnings(struct replay *replay, enum record_type type, const struct event *event)
{
	const struct timeline *timeline = &replay->model->timeline;
	const struct progress *progress;

	if (type == RECORD_MARK && event->module < MARK_KIND_COUNT && timeline->marks.count &&
	    (!event->process || is_told_of(replay, event->process)))
		TELL(replay, mark, event->process,
		     &timeline->marks.items[timeline->marks.count - 1]);
	if (!is_told_of(replay, event->process))
		return;
	progress = &model_process(replay->model, event->process)->progress;
	if (type == RECORD_PHASE_BEGIN && progress->open.count)
		TELL(replay, begin_phase, event->process,
		     &progress->open.items[progress->open.count - 1]);
	if (type == RECORD_OP_BEGIN)
		begin_op(replay, event);
}

static void take_event(struct replay *replay, enum record_type type, const struct event *event)
{
	const struct process *process = model_process(replay->model, event->process);
	bool was_sharing = process && process->shares.count;

	replay->event = event;
	replay->now_ns = MAX(replay->now_ns, event->time_ns);
	if (is_told_of(replay, event->process))
		tell_endings(replay, type, event);
	seeker_apply(replay->machine->seeker);
	if (type == RECORD_FORGET)
		replay_stacks_reset(&replay->stacks);
	replay_blocks_follow(replay, type, was_sharing);
	tell_beginnings(replay, type, event);
	if (model_incident_count(replay->model) != replay->told_incidents)
		tell_incidents(replay, 0);
	TELL(replay, event, type, event);
	replay->event = NULL;
}

/* Other events may have the same microsecond as the instant that was asked for. */
static bool is_reached(const struct replay *replay)
{
	const struct report *report = &replay->machine->report;
	const struct when *when = &report->when;
	const struct device *device, *whole;

	if (replay->now_ns != when->time_ns)
		return false;
	if (when->kind == WHEN_OOM)
		return model_incident_count(replay->model) >= when->number;
	if (when->kind != WHEN_PEAK)
		return when_is_reached(replay->model, when);
	device = model_device(replay->model, when->device);
	whole = model_device(report->model, when->device);
	return device && whole && device->peak == whole->peak && device->peak_ns == whole->peak_ns;
}

/* False if the records ran out first. */
static bool play(struct replay *replay)
{
	struct seeker *seeker = replay->machine->seeker;
	uint64_t until_ns = replay->machine->report.when.time_ns;

	while (export_drain(replay->job) && !is_reached(replay)) {
		const struct record *record = seeker_peek(seeker);

		if (!record)
			return replay->now_ns >= until_ns;
		if (record->type >= RECORD_FIRST_EVENT && record->event.time_ns > until_ns)
			break;
		if (record->type == RECORD_FRAME)
			replay_stacks_rename(&replay->stacks, record->id);
		if (record->type >= RECORD_FIRST_EVENT)
			take_event(replay, record->type, &record->event);
		else
			seeker_apply(seeker);
	}
	replay->now_ns = MAX(replay->now_ns, until_ns);
	return true;
}

/* False if it did not get to the report's instant. */
static bool play_recording(struct replay *replay)
{
	const struct export_machine *machine = replay->machine;
	uint64_t until_ns = machine->report.when.time_ns, missing_ns = 0;
	uint64_t from_ns = seeker_nearest_ns(machine->seeker, machine->from_ns, true);
	bool is_there = from_ns <= until_ns && seeker_seek(machine->seeker, from_ns) == SEEK_DONE;

	/* A running job may have written over its oldest events since they were listed. */
	if (!is_there) {
		seeker_refresh(machine->seeker);
		from_ns = seeker_nearest_ns(machine->seeker, from_ns, true);
		if (from_ns > until_ns || seeker_seek(machine->seeker, from_ns) != SEEK_DONE)
			return false;
	}
	if (from_ns > machine->from_ns)
		export_note(replay->job, machine,
			    "Events before %s are no longer kept. What was live then is shown as "
			    "made then.",
			    format_instant(from_ns).text);
	for (;;) {
		resume(replay, seeker_model(machine->seeker));
		is_there = play(replay);
		suspend(replay, is_there ? DEPARTURE_NONE : DEPARTURE_AT_GAP);
		if (is_there || !seeker_resume(machine->seeker, until_ns))
			break;
		missing_ns = missing_ns ? missing_ns : MAX(replay->now_ns, 1);
	}
	if (missing_ns)
		export_note(replay->job, machine,
			    "Events are missing, first at %s. Across a gap, all blocks are shown "
			    "as freed and made again.",
			    format_instant(missing_ns).text);
	return is_there;
}

void replay_run(struct export_job *job, const struct export_machine *machine,
		const struct replay_listener *listener, void *context)
{
	const struct report *report = &machine->report;
	const struct model *last = report->then ? report->then : report->model;
	struct replay replay = { job, machine, listener, context };

	replay_stacks_init(&replay.stacks, &report->model->defs);
	if (!machine->seeker || !play_recording(&replay)) {
		if (last->time_ns != report->when.time_ns) {
			export_note(job, machine,
				    "The recording no longer reaches that instant, so the export "
				    "stops short of it, with nothing live.");
		} else {
			export_note(job, machine,
				    "No events%s are kept. What is live at %s is shown as made "
				    "then.",
				    replay.model ? " of the last stretch" : "",
				    format_instant(last->time_ns).text);
			resume(&replay, last);
			suspend(&replay, DEPARTURE_NONE);
		}
	}
	replay.model = last;
	TELL(&replay, finish);
	replay_stacks_free(&replay.stacks);
	vec_free(&replay.processes);
}
