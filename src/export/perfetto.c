/* A Perfetto trace: curves, steps, spans, marks, operators, kernels and OOMs on one timeline. */
#include "analysis/cause.h"
#include "analysis/prose.h"
#include "export/perfetto_curves.h"
#include "model/names.h"

#define MAX_LISTED_TENSORS 16 /* that an operator reads, and that it writes */

/* In the order in which they are listed, around the counters. */
enum track_kind {
	TRACK_NOTES = -9,
	TRACK_OOMS,
	TRACK_MARKS,
	TRACK_STEPS,
	TRACK_PROCESS = 1 << 28,
	TRACK_SPANS,
	TRACK_OPERATORS,
	TRACK_KERNELS,
};

/* Slices that may overlap without nesting each take a lane. The viewer stacks those of one name. */
struct lane {
	enum track_kind kind;
	uint32_t which; /* a thread or a stream */
	uint64_t track;
	bool is_taken;
	uint64_t phase; /* that has taken it */
};

/* What an open operator has done so far. */
struct op_deeds {
	uint64_t key;
	struct buf tensors[2];
	unsigned counts[2];
};

struct process_tracks {
	uint64_t group;
	VEC(struct lane) lanes;
	struct table deeds;
};

struct trace_writer {
	struct perfetto_wire *wire;
	struct perfetto_curves curves;
	VEC(struct process_tracks) processes; /* the first is the job */
	uint64_t paused_ns;
	bool has_paused;
	struct buf text;
};

static struct process_tracks *tracks_of(struct replay *replay, uint32_t process)
{
	struct trace_writer *writer = replay->context;

	while (writer->processes.count <= process)
		vec_add(&writer->processes)->deeds = TABLE_OF(struct op_deeds);
	return &writer->processes.items[process];
}

/* A rank is often known only later, so the whole run is asked. */
static uint64_t process_track(struct replay *replay, uint32_t id)
{
	const struct model *model = replay->model, *whole = replay->machine->report.model;
	const struct process *process = model_process(model, id), *later = model_process(whole, id);
	struct process_tracks *tracks = tracks_of(replay, id);
	struct trace_writer *writer = replay->context;
	struct buf name = { 0 };

	if (tracks->group || !id || !process)
		return tracks->group ? tracks->group : writer->curves.root;
	if (later && later->info.pid == process->info.pid) {
		model = whole;
		process = later;
	}
	prose_process(&name, model, id);
	tracks->group = perfetto_track(
		writer->wire, writer->curves.root,
		TRACK_PROCESS + (process->info.rank < 0 ? 1 << 20 : process->info.rank & 0xfffff),
		"%s: %s", buf_text(&name), model_string(model, process->info.command));
	buf_free(&name);
	return tracks->group;
}

static struct lane *free_lane(struct replay *replay, uint32_t process, enum track_kind kind,
			      uint32_t which)
{
	struct perfetto_wire *wire = ((struct trace_writer *)replay->context)->wire;
	uint64_t parent = process_track(replay, process);
	struct process_tracks *tracks = tracks_of(replay, process);
	struct lane *added;

	vec_each(lane, &tracks->lanes)
		if (lane->kind == kind && lane->which == which && !lane->is_taken)
			return lane;
	added = vec_add(&tracks->lanes);
	*added = (struct lane){ kind, which };
	if (kind == TRACK_KERNELS)
		added->track = perfetto_track(wire, parent, kind, "kernels, stream %u", which);
	else if (kind > TRACK_PROCESS)
		added->track = perfetto_track(wire, parent, kind, "%s, thread %u",
					      kind == TRACK_SPANS ? "spans" : "operators", which);
	else
		added->track = perfetto_track(
			wire, parent, kind, "%s",
			(const char *[]){ "notes", "OOMs", "marks", "steps" }[kind - TRACK_NOTES]);
	return added;
}

static uint64_t track_of(struct replay *replay, uint32_t process, enum track_kind kind,
			 uint32_t which)
{
	return free_lane(replay, process, kind, which)->track;
}

static void add_swing(struct perfetto_wire *wire, const struct swing sides[SIDE_COUNT])
{
	const struct swing *swing = &sides[sides[SIDE_ACCELERATORS].peak ? 0 : SIDE_HOST];

	perfetto_text(wire, "memory", swing == sides ? "accelerators" : "host");
	perfetto_number(wire, "start_bytes", swing->start);
	perfetto_number(wire, "peak_bytes", swing->peak);
	perfetto_number(wire, "end_bytes", swing->end);
}

static void begin_phase(struct replay *replay, uint32_t process, const struct phase *phase)
{
	struct trace_writer *writer = replay->context;
	struct lane *lane = phase->step ? free_lane(replay, process, TRACK_STEPS, 0)
					: free_lane(replay, process, TRACK_SPANS, phase->tid);
	bool has_past = !writer->has_paused && !replay->machine->is_cut;

	lane->is_taken = true;
	lane->phase = phase->id;
	writer->text.len = 0;
	replay_put_phase_name(&writer->text, replay, phase);
	perfetto_begin(writer->wire, lane->track, has_past ? phase->start_ns : replay->now_ns,
		       buf_text(&writer->text));
}

static void end_phase(struct replay *replay, uint32_t process, const struct phase *phase)
{
	struct trace_writer *writer = replay->context;

	vec_each(lane, &tracks_of(replay, process)->lanes) {
		if (!lane->is_taken || lane->phase != phase->id)
			continue;
		add_swing(writer->wire, phase->sides);
		perfetto_text(writer->wire, "unfinished", phase->unfinished ? "true" : NULL);
		perfetto_end(writer->wire, lane->track, replay->now_ns);
		lane->is_taken = false;
		return;
	}
}

static void put_mark(struct replay *replay, uint32_t process, const struct mark *mark)
{
	struct trace_writer *writer = replay->context;
	uint64_t track = track_of(replay, 0, TRACK_MARKS, 0);

	(void)process;
	perfetto_text(writer->wire, "kind", mark_kind_name(mark->kind));
	perfetto_number(writer->wire, "pid", mark->pid ? (int64_t)mark->pid : UNKNOWN);
	perfetto_instant(writer->wire, track, mark->time_ns, mark_text(replay->model, mark));
}

static void add_site(struct replay *replay, uint32_t stack)
{
	struct trace_writer *writer = replay->context;
	uint32_t own = replay_stack(replay, stack);
	const struct defs *defs = &replay->stacks.model->defs;

	writer->text.len = 0;
	if (own)
		site_put_line(&writer->text, defs, site_of(&replay->stacks.sites, defs, own));
	perfetto_text(writer->wire, "site", buf_text(&writer->text));
}

static void begin_op(struct replay *replay, const struct replayed_op *op)
{
	uint64_t track = track_of(replay, op->process, TRACK_OPERATORS, op->tid);

	add_site(replay, replay->event->stack);
	perfetto_begin(((struct trace_writer *)replay->context)->wire, track, replay->now_ns,
		       op->name);
}

static uint64_t key_of(const struct replayed_op *op)
{
	return (uint64_t)(op->depth + 1) << 32 | op->tid;
}

static void note_access(struct replay *replay, const struct replayed_op *op,
			const struct event *event)
{
	struct op_deeds *deeds =
		table_add(&tracks_of(replay, event->process)->deeds, key_of(op), NULL);

	for (int writes = 0; writes < 2; writes++) {
		unsigned count = deeds->counts[writes];

		if (!(event->flags & (writes ? ACCESS_WRITE : ACCESS_READ)) ||
		    count > MAX_LISTED_TENSORS)
			continue;
		deeds->counts[writes]++;
		buf_printf(&deeds->tensors[writes], "%s%s", count ? ", " : "",
			   count < MAX_LISTED_TENSORS ? model_string(replay->model, event->aux)
						      : "...");
	}
}

static void end_op(struct replay *replay, const struct replayed_op *op)
{
	uint64_t track = track_of(replay, op->process, TRACK_OPERATORS, op->tid);
	struct perfetto_wire *wire = ((struct trace_writer *)replay->context)->wire;
	struct table *all = &tracks_of(replay, op->process)->deeds;
	struct op_deeds *deeds = table_find(all, key_of(op));

	for (int writes = 0; deeds && writes < 2; writes++) {
		perfetto_text(wire, writes ? "writes" : "reads", buf_text(&deeds->tensors[writes]));
		buf_free(&deeds->tensors[writes]);
	}
	if (deeds)
		table_remove(all, deeds);
	perfetto_end(wire, track, replay->now_ns);
}

static void put_kernel(struct replay *replay, enum record_type type, const struct event *event)
{
	struct perfetto_wire *wire = ((struct trace_writer *)replay->context)->wire;
	const char *name = model_string(replay->model, event->aux);
	uint64_t track =
		track_of(replay, event->process,
			 type == RECORD_KERNEL_RUN ? TRACK_KERNELS : TRACK_OPERATORS, event->tid);

	if (device_is_valid(event->device) && event->device != DEVICE_HOST)
		perfetto_text(wire, "device", device_name(event->device).text);
	if (type == RECORD_KERNEL_RUN) {
		perfetto_begin(wire, track, event->addr, name);
		perfetto_end(wire, track, event->addr + event->size);
	} else {
		perfetto_text(wire, "kind", "kernel launch");
		perfetto_instant(wire, track, replay->now_ns, name);
	}
}

static void put_event(struct replay *replay, enum record_type type, const struct event *event)
{
	struct trace_writer *writer = replay->context;
	const struct process *process = model_process(replay->model, event->process);
	const struct replayed_op *op;

	if (type < RECORD_OP_BEGIN || type > RECORD_WATCH)
		perfetto_curves_follow(&writer->curves, replay, event);
	if (!process || process->ended || !replay_wants_process(replay, event->process))
		return;
	if (type == RECORD_ACCESS && (op = replay_op(replay, event->process, event->tid)))
		note_access(replay, op, event);
	if (type == RECORD_KERNEL_LAUNCH || type == RECORD_KERNEL_RUN)
		put_kernel(replay, type, event);
	if (type == RECORD_LOST) {
		uint64_t track = track_of(replay, 0, TRACK_NOTES, 0);

		perfetto_number(writer->wire, "pid", process->info.pid);
		perfetto_number(writer->wire, "lost_so_far", event->size);
		perfetto_instant(writer->wire, track, replay->now_ns, "events were lost");
	}
}

static void add_cause(struct replay *replay, const struct incident *whole)
{
	struct trace_writer *writer = replay->context;
	struct site_cache sites = { 0 };
	struct cause cause;

	cause_find(&cause, &sites, replay->machine->report.model, whole);
	writer->text.len = 0;
	prose_outcome(&writer->text, whole);
	perfetto_text(writer->wire, "outcome", buf_text(&writer->text));
	perfetto_text(writer->wire, "cause", cause_name(cause.id));
	perfetto_text(writer->wire, "explanation", cause.verdict);
	perfetto_text(writer->wire, "advice", cause.advice.count ? cause.advice.items[0] : NULL);
	cause_free(&cause);
	site_cache_free(&sites);
}

static void put_oom(struct replay *replay, const struct incident *incident,
		    const struct incident *whole)
{
	struct perfetto_wire *wire = ((struct trace_writer *)replay->context)->wire;
	const struct incident *best = whole ? whole : incident;
	uint64_t track = track_of(replay, 0, TRACK_OOMS, 0);
	char *name = xasprintf("OOM %u on %s%s", incident->number,
			       device_name(incident->first.device).text,
			       best->verdict == VERDICT_RECOVERED ? ", recovered" : "");

	perfetto_number(wire, "pid", replay_pid(replay, incident->first.process));
	if (!incident_is_kill(best))
		perfetto_number(wire,
				incident_is_lower_bound(best) ? "requested_at_least" : "requested",
				best->requested);
	perfetto_number(wire, "free", replay_free_at(replay, incident));
	add_site(replay, incident->first.stack);
	if (whole)
		add_cause(replay, whole);
	perfetto_instant(wire, track, incident->first.time_ns, name);
	free(name);
}

/* The job's steps and marks outlive its events, in short. */
static void recall_timeline(struct replay *replay, uint64_t from_ns)
{
	struct trace_writer *writer = replay->context;
	uint32_t pid = replay->machine->report.pid;
	uint64_t free_ns = from_ns;

	vec_each(mark, &replay->model->timeline.marks)
		if (mark->time_ns >= from_ns + writer->has_paused &&
		    (!pid || !mark->pid || mark->pid == pid))
			put_mark(replay, 0, mark);
	vec_each(step, &replay->model->timeline.steps) {
		uint64_t track;

		if (step->open || step->start_ns < from_ns || step->end_ns < free_ns)
			continue;
		track = track_of(replay, 0, TRACK_STEPS, 0);
		writer->text.len = 0;
		if (step->first == step->last)
			buf_printf(&writer->text, "step %u", step->first);
		else
			buf_printf(&writer->text, "steps %u to %u", step->first, step->last);
		add_swing(writer->wire, step->sides);
		perfetto_begin(writer->wire, track, MAX(step->start_ns, free_ns),
			       buf_text(&writer->text));
		perfetto_end(writer->wire, track, free_ns = step->end_ns);
	}
}

static void resume(struct replay *replay)
{
	struct trace_writer *writer = replay->context;
	uint64_t from_ns = writer->has_paused ? writer->paused_ns : replay->machine->from_ns;

	if (from_ns < replay->now_ns) {
		uint64_t track = track_of(replay, 0, TRACK_NOTES, 0);

		perfetto_begin(writer->wire, track, from_ns,
			       "no events are kept: the curves are the highs of each stretch");
		perfetto_end(writer->wire, track, replay->now_ns);
		perfetto_curves_recall(&writer->curves, replay, from_ns);
	}
	recall_timeline(replay, from_ns);
	perfetto_curves_follow(&writer->curves, replay, NULL);
}

static void end_process(struct replay *replay, uint32_t process, enum departure why)
{
	struct process_tracks *tracks = tracks_of(replay, process);

	perfetto_curves_close(&((struct trace_writer *)replay->context)->curves, replay, process,
			      why == DEPARTURE_WITH_PROCESS);
	vec_free(&tracks->lanes);
	table_clear(&tracks->deeds);
	tracks->group = 0;
}

static void pause_trace(struct replay *replay, enum departure why)
{
	struct trace_writer *writer = replay->context;

	(void)why;
	perfetto_curves_close(&writer->curves, replay, 0, false);
	writer->has_paused = true;
	writer->paused_ns = replay->now_ns;
}

/* They also make the trace reach from its first instant to its last. */
static void put_notes(struct replay *replay)
{
	const struct export_machine *machine = replay->machine;
	struct trace_writer *writer = replay->context;
	uint64_t track = track_of(replay, 0, TRACK_NOTES, 0);
	size_t len = machine->node ? strlen(machine->node) : 0;

	vec_each(note, &replay->job->notes.all)
		if (!len || (strncmp(*note, machine->node, len) == 0 && (*note)[len] == ':'))
			perfetto_instant(writer->wire, track, machine->from_ns, *note);
	track = track_of(replay, 0, TRACK_MARKS, 0);
	perfetto_instant(writer->wire, track, machine->from_ns, "start of the trace");
	perfetto_instant(writer->wire, track, replay->now_ns, "end of the trace");
}

static void put_machine(struct perfetto_wire *wire, const struct export_machine *machine)
{
	static const struct replay_listener listener = {
		.resume = resume,
		.pause = pause_trace,
		.finish = put_notes,
		.end_process = end_process,
		.mark = put_mark,
		.begin_phase = begin_phase,
		.end_phase = end_phase,
		.begin_op = begin_op,
		.end_op = end_op,
		.incident = put_oom,
		.event = put_event,
	};
	const struct model *model = machine->report.model;
	uint64_t length_ns = machine->report.when.time_ns - machine->from_ns;
	struct trace_writer writer = { wire, { wire, .process_track = process_track } };

	wire->offset_ns = machine->offset_ns;
	writer.curves.part_ns = MAX(length_ns / PERFETTO_CURVE_PARTS, 1);
	writer.curves.root =
		perfetto_track(wire, 0, 0, "%s%s%s", machine->node ? machine->node : "",
			       machine->node ? ": " : "", model_string(model, model->job.name));
	replay_run(wire->job, machine, &listener, &writer);
	vec_each(tracks, &writer.processes)
		vec_free(&tracks->lanes);
	vec_free(&writer.processes);
	perfetto_curves_free(&writer.curves);
	buf_free(&writer.text);
}

static char *write_trace(struct export_job *job)
{
	struct perfetto_wire wire = { job };

	vec_each(machine, &job->machines)
		put_machine(&wire, machine);
	perfetto_wire_free(&wire);
	return NULL;
}

const struct export_format export_perfetto = {
	"perfetto",
	".pftrace",
	"at https://ui.perfetto.dev",
	.is_binary = true,
	.has_history = true,
	.runs_to_end = true,
	.holds_machines = true,
	.write = write_trace,
};
