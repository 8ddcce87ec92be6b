#include "export/memscope.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/ledger.h"
#include "export/memscope_texts.h"
#include "export/replay_places.h"
#include "model/heap.h"
#include "model/names.h"
#include "util/text.h"

#define NONE "N/A"

enum {
	KEPT_ID,
	KEPT_TIME,
	KEPT_TOTAL,
	KEPT_USED
};

struct device_label {
	uint64_t key; /* of a device and a pid */
	struct figure label;
};

struct dump {
	memscope_put *put;
	void *context;
	struct memscope_row row;
	struct buf name, text;
	struct memscope_texts texts;
	struct replay_places places;
	struct table labels;
	int64_t last_id, last_ns;
	bool keeps_leftovers, has_shared_device;
};

static bool is_any(unsigned device, unsigned source)
{
	(void)device;
	(void)source;
	return true;
}

/*
 * Insight pairs rows by device and address alone, and processes use the same addresses. So all but
 * one process on a device get a device of their own, as "0-4103".
 */
static const char *device_label(struct replay *replay, unsigned device, uint32_t pid)
{
	struct dump *dump = replay->context;
	bool is_new, is_other_kind = false;
	struct device_label *entry =
		table_add(&dump->labels, (uint64_t)(device + 1) << 32 | pid, &is_new);
	char *label = entry->label.text;
	struct figure name;
	uint32_t main_pid;

	if (!is_new)
		return label;
	name = device_name(device);
	for (unsigned kind = DEVICE_KIND_HOST + 1; kind < device_kind(device); kind++)
		is_other_kind |= !!model_device(replay->machine->report.model,
						device_id(kind, device_index(device)));
	if (device == DEVICE_HOST)
		snprintf(label, sizeof(entry->label), "cpu");
	else
		snprintf(label, sizeof(entry->label), "%s%.16s",
			 is_other_kind ? vendor_info(device)->prefix : "",
			 strchr(name.text, ':') + 1);
	main_pid = export_main_pid(replay->machine, device, is_any);
	if (main_pid && pid != main_pid) {
		snprintf(label + strlen(label), sizeof(entry->label) - strlen(label), "-%u", pid);
		dump->has_shared_device = true;
	}
	return label;
}

/* Insight orders rows by time alone, so those of one microsecond get a nanosecond each. */
static void stamp(struct replay *replay, int64_t *id, int64_t *time_ns)
{
	struct dump *dump = replay->context;

	*id = ++dump->last_id;
	*time_ns = dump->last_ns =
		MAX((int64_t)export_unix_ns(replay->machine, replay->now_ns), dump->last_ns + 1);
}

static struct memscope_row *begin_row(struct replay *replay, const char *event, const char *type,
				      const char *name)
{
	struct dump *dump = replay->context;
	struct memscope_row *row = &dump->row;

	dump->name.len = 0;
	text_put_printable(&dump->name, *name ? name : NONE);
	*row = (struct memscope_row){ .event = event,
				      .type = type,
				      .name = buf_text(&dump->name),
				      .device = NONE,
				      .ptr = NONE,
				      .python = "",
				      .native = "",
				      .attributes = { row->attributes.data, 0,
						      row->attributes.room } };
	return row;
}

static void add_text(struct memscope_row *row, const char *key, const char *value)
{
	buf_add(&row->attributes, key, strlen(key) + 1);
	text_put_printable(&row->attributes, value);
	buf_add(&row->attributes, "", 1);
}

static void add_number(struct memscope_row *row, const char *key, int64_t value)
{
	if (value == UNKNOWN)
		return;
	buf_add(&row->attributes, key, strlen(key) + 1);
	buf_printf(&row->attributes, "%" PRId64 "%c", value, 0);
}

static void add_stack(struct replay *replay, uint32_t stack)
{
	struct dump *dump = replay->context;

	memscope_stack_texts(&dump->texts, replay, stack, &dump->row.python, &dump->row.native);
}

/* It is stamped now, unless it has been. */
static void end_row(struct replay *replay)
{
	struct dump *dump = replay->context;
	struct memscope_row *row = &dump->row;

	if (!row->id)
		stamp(replay, &row->id, &row->time_ns);
	if (export_drain(replay->job))
		dump->put(replay->job, row, dump->context);
	row->id = 0;
}

static struct figure format_address(uint64_t addr)
{
	struct figure text;

	snprintf(text.text, sizeof(text.text), "0x%016" PRIx64, addr);
	return text;
}

static void add_block(struct replay *replay, const struct replayed_life *life,
		      const struct figure *ptr, int64_t size)
{
	struct memscope_row *row = &((struct dump *)replay->context)->row;

	row->pid = replay_pid(replay, life->key.process);
	row->tid = life->tid;
	row->device = device_label(replay, life->key.device, row->pid);
	row->ptr = ptr->text;
	add_number(row, "allocation_id", life->kept[KEPT_ID]);
	add_text(row, "addr", ptr->text);
	add_number(row, "size", size);
}

/* The pool's figures after the event, which the driver's rows do not have. */
static void find_totals(const struct replay *replay, const struct tally_key *key, int64_t *total,
			int64_t *used)
{
	const struct usage *usage = model_usage(replay->model, key->process, key->device);

	*total = *used = UNKNOWN;
	if (!usage || key->source == SOURCE_DRIVER)
		return;
	*used = usage->sources[key->source].used;
	if (source_info(key->source)->caches)
		*total = usage->sources[key->source].reserved;
}

static void add_totals(struct memscope_row *row, const struct replayed_life *life, bool is_shadow,
		       int64_t total, int64_t used)
{
	if (is_shadow) {
		add_text(row, "shadow", "true");
		return;
	}
	add_number(row, "total", total);
	if (life->key.source == SOURCE_PINNED)
		add_text(row, "pinned", "true");
	add_number(row, "used", used);
}

static void arrive(struct replay *replay, struct replayed_life *life)
{
	if (!memscope_type(&life->key))
		return;
	stamp(replay, &life->kept[KEPT_ID], &life->kept[KEPT_TIME]);
	find_totals(replay, &life->key, &life->kept[KEPT_TOTAL], &life->kept[KEPT_USED]);
	replay_places_add(&((struct dump *)replay->context)->places, life);
}

/* Written at the block's end, since a label may come at any time before. */
static void put_allocation(struct replay *replay, const struct replayed_life *life,
			   const struct figure *ptr)
{
	struct memscope_row *row = begin_row(replay, "MALLOC", memscope_type(&life->key), "");
	struct buf *owner = &((struct dump *)replay->context)->text;

	row->id = life->kept[KEPT_ID];
	row->time_ns = life->kept[KEPT_TIME];
	add_block(replay, life, ptr, life->size);
	add_totals(row, life, life->is_restated, life->kept[KEPT_TOTAL], life->kept[KEPT_USED]);
	owner->len = 0;
	memscope_put_owner(owner, replay, &life->key);
	add_text(row, "owner", buf_text(owner));
	if (life->key.source == SOURCE_DRIVER && pages_name(life->key.pages))
		add_text(row, "page_type", pages_name(life->key.pages));
	if (life->key.source == SOURCE_DRIVER)
		add_text(row, "alloc_type", life->is_handle ? "create" : "alloc");
	if (tally_weight(&life->key) > 1)
		add_number(row, "stands_for", tally_weight(&life->key));
	add_stack(replay, life->key.stack);
	end_row(replay);
}

static void depart(struct replay *replay, struct replayed_life *life, enum departure why)
{
	struct figure ptr = format_address(life->addr);
	struct dump *dump = replay->context;
	struct memscope_row *row;
	int64_t total, used;

	if (!life->kept[KEPT_ID])
		return;
	replay_places_remove(&dump->places, life);
	put_allocation(replay, life, &ptr);
	if (why == DEPARTURE_NONE || (why == DEPARTURE_WITH_PROCESS && dump->keeps_leftovers))
		return;
	row = begin_row(replay, "FREE", memscope_type(&life->key), "");
	add_block(replay, life, &ptr, life->size);
	find_totals(replay, &life->key, &total, &used);
	add_totals(row, life, why != DEPARTURE_FREED, total, used);
	if (why == DEPARTURE_FREED)
		row->tid = replay->event->tid;
	add_stack(replay, replay_freeing_stack(replay, why));
	end_row(replay);
}

/* Readers look at one device at a time, so each of the process's accelerators gets the row. */
static void end_row_on_devices(struct replay *replay, uint32_t process, uint32_t tid, bool is_once)
{
	struct memscope_row *row = &((struct dump *)replay->context)->row;
	size_t count = 0;

	row->pid = replay_pid(replay, process);
	row->tid = tid;
	for (int side = 0; side < SIDE_COUNT && !count; side++) {
		const struct model *model = replay->machine->report.model;

		vec_each(usage, &model->usages) {
			const struct process *holder = model_process(model, usage->process);
			uint32_t pid = holder->info.pid, wanted = replay->machine->report.pid;

			if (!pid || (process ? pid != row->pid : wanted && pid != wanted) ||
			    (usage->device == DEVICE_HOST) != (side == SIDE_HOST) ||
			    !export_wants_device(replay->job, usage->device) || (count && is_once))
				continue;
			row->device = device_label(replay, usage->device, pid);
			end_row(replay);
			count++;
		}
	}
	if (!count)
		end_row(replay);
}

static void put_snapshot(struct replay *replay, const struct usage *usage, const char *name,
			 uint32_t tid)
{
	struct memscope_row *row = begin_row(replay, "SNAPSHOT", "SNAPSHOT", name);
	const struct model *model = replay->model;
	const struct totals *pool = NULL;
	struct ledger ledger;

	for (int source = 0; source < SOURCE_COUNT; source++)
		if (source_is_pool(source) &&
		    (!pool || usage->sources[source].peak_used > pool->peak_used))
			pool = &usage->sources[source];
	if (!pool || !pool->allocs)
		return;
	ledger_compute(&ledger, model,
		       &model->timeline.marks.items[model->timeline.marks.count - 1].moment,
		       (struct scope){ usage->device });
	row->pid = replay_pid(replay, usage->process);
	row->tid = tid;
	row->device = device_label(replay, usage->device, row->pid);
	add_number(row, "reserved", pool->reserved);
	add_number(row, "max_reserved", pool->peak_reserved);
	add_number(row, "allocated", pool->used);
	add_number(row, "max_allocated", pool->peak_used);
	add_number(row, "total", ledger.capacity);
	add_number(row, "free", ledger.free);
	end_row(replay);
	ledger_free(&ledger);
}

static void put_mark(struct replay *replay, uint32_t process, const struct mark *mark)
{
	const char *text = mark_text(replay->model, mark);

	if (mark->kind == MARK_INIT || mark->kind == MARK_FINALIZE)
		begin_row(replay, "SYSTEM", mark->kind == MARK_INIT ? "ACL_INIT" : "ACL_FINI", "");
	else
		begin_row(replay, "MSTX", "Mark", text);
	end_row_on_devices(replay, process, mark->tid, false);
	vec_each(usage, &replay->model->usages)
		if (mark->has_moment && (!process || usage->process == process) &&
		    !model_process(replay->model, usage->process)->ended &&
		    replay_wants_process(replay, usage->process) &&
		    export_wants_device(replay->job, usage->device))
			put_snapshot(replay, usage, text, mark->tid);
}

static void put_phase(struct replay *replay, uint32_t process, const struct phase *phase,
		      const char *type)
{
	begin_row(replay, "MSTX", type, model_string(replay->model, phase->name));
	end_row_on_devices(replay, process, phase->tid, false);
}

static void begin_phase(struct replay *replay, uint32_t process, const struct phase *phase)
{
	char number[16];

	if (!phase->step) {
		put_phase(replay, process, phase, "Range_start");
		return;
	}
	snprintf(number, sizeof(number), "%u", phase->step);
	begin_row(replay, "SYSTEM", "STEP", number);
	end_row_on_devices(replay, process, phase->tid, false);
}

static void end_phase(struct replay *replay, uint32_t process, const struct phase *phase)
{
	if (!phase->step)
		put_phase(replay, process, phase, "Range_end");
}

/* Scripts count operators, so each has one row. */
static void end_row_of_operator(struct replay *replay, uint32_t process, uint32_t tid,
				unsigned device)
{
	struct memscope_row *row = &((struct dump *)replay->context)->row;

	if (device == DEVICE_HOST || !device_is_valid(device)) {
		end_row_on_devices(replay, process, tid, true);
	} else if (export_wants_device(replay->job, device)) {
		row->pid = replay_pid(replay, process);
		row->tid = tid;
		row->device = device_label(replay, device, row->pid);
		end_row(replay);
	}
}

static void put_op(struct replay *replay, const struct replayed_op *op, bool is_end)
{
	static const char *const kinds[OP_KIND_COUNT][3] = {
		[OP_ATEN] = { "ATEN_START", "ATEN_END", "OP_LAUNCH" },
		[OP_ATB] = { "ATB_START", "ATB_END", "OP_LAUNCH" },
		[OP_ATB_KERNEL] = { "KERNEL_START", "KERNEL_END", "KERNEL_LAUNCH" },
	};
	const char *const *kind = kinds[kinds[op->kind][0] ? op->kind : OP_ATEN];

	begin_row(replay, kind[2], kind[is_end], op->name);
	if (!is_end)
		add_stack(replay, replay->event->stack);
	end_row_of_operator(replay, op->process, op->tid, op->device);
}

static void begin_op(struct replay *replay, const struct replayed_op *op)
{
	put_op(replay, op, false);
}

static void end_op(struct replay *replay, const struct replayed_op *op)
{
	put_op(replay, op, true);
}

/* A tensor is told as "float32[2,3]". */
static void add_tensor(struct dump *dump, const char *tensor)
{
	size_t len = strcspn(tensor, "[,:");

	dump->text.len = 0;
	buf_add(&dump->text, tensor, len);
	if (len)
		add_text(&dump->row, "dtype", buf_text(&dump->text));
	if (tensor[len] == '[' && !strchr(tensor, ':'))
		add_text(&dump->row, "shape", tensor + len);
}

/* Insight wants the address of the block, and not of the part that is used. */
static void put_access(struct replay *replay, const struct event *event)
{
	struct dump *dump = replay->context;
	const struct replayed_op *op = replay_op(replay, event->process, event->tid);
	const struct replayed_life *life =
		replay_places_find(&dump->places, replay, event->process, event->addr);
	const char *type = event->flags & ACCESS_ESCAPE	 ? "UNKNOWN"
			   : event->flags & ACCESS_WRITE ? "WRITE"
							 : "READ";
	struct figure ptr;

	if (!life || !life->kept[KEPT_ID])
		return;
	ptr = format_address(life->addr);
	begin_row(replay, "ACCESS", type, op ? op->name : "");
	add_block(replay, life, &ptr, event->size);
	dump->row.tid = event->tid;
	add_text(&dump->row, "type", memscope_type(&life->key));
	add_tensor(dump, model_string(replay->model, event->aux));
	add_stack(replay, event->stack);
	end_row(replay);
}

/* A run is told late, so its rows have the times that it had, and ids that are later. */
static void put_kernel_run(struct replay *replay, const struct event *event)
{
	for (int is_end = 0; is_end < 2; is_end++) {
		struct memscope_row *row =
			begin_row(replay, "KERNEL_LAUNCH",
				  is_end ? "KERNEL_EXECUTE_END" : "KERNEL_EXECUTE_START",
				  model_string(replay->model, event->aux));

		row->id = ++((struct dump *)replay->context)->last_id;
		row->time_ns = (int64_t)export_unix_ns(replay->machine,
						       event->addr + (is_end ? event->size : 0));
		add_number(row, "streamId", event->tid);
		end_row_of_operator(replay, event->process, 0, event->device);
	}
}

static void put_event(struct replay *replay, enum record_type type, const struct event *event)
{
	if (!event->process || !replay_wants_process(replay, event->process))
		return;
	if (type == RECORD_ACCESS && (event->flags & (ACCESS_READ | ACCESS_WRITE | ACCESS_ESCAPE)))
		put_access(replay, event);
	if (type == RECORD_KERNEL_RUN)
		put_kernel_run(replay, event);
	if (type == RECORD_KERNEL_LAUNCH) {
		add_text(begin_row(replay, "KERNEL_LAUNCH", "KERNEL_LAUNCH",
				   model_string(replay->model, event->aux)),
			 "stream", format_address(event->addr).text);
		add_stack(replay, event->stack);
		end_row_of_operator(replay, event->process, event->tid, event->device);
	}
}

static void put_oom(struct replay *replay, const struct incident *incident,
		    const struct incident *whole)
{
	const struct event *first = &incident->first;
	const struct vendor_info *vendor = vendor_of_memory(first->device, first->module);
	struct memscope_row *row = begin_row(replay, "OOM_DETAIL", "OOM_TRIGGER", "");

	if (first->time_ns < replay->now_ns)
		return;
	row->pid = replay_pid(replay, first->process);
	row->tid = first->tid;
	row->device = device_label(replay, first->device, row->pid);
	if (incident->failures)
		add_text(row, "func", vendor_call(vendor, first->space, first->flags));
	if (!incident_is_kill(incident))
		add_number(row, "req_size", (whole ? whole : incident)->requested);
	if (whole && incident_is_lower_bound(whole))
		add_text(row, "at_least", "true");
	if (whole && whole->verdict != VERDICT_OPEN)
		add_text(row, "recovered", whole->verdict == VERDICT_RECOVERED ? "true" : "false");
	add_stack(replay, first->stack);
	end_row(replay);
}

static void put_start(struct replay *replay)
{
	begin_row(replay, "SYSTEM", "START_TRACE", "")->pid =
		replay->machine->report.model->job.pid;
	end_row(replay);
}

static void put_stop(struct replay *replay, enum departure why)
{
	(void)why;
	begin_row(replay, "SYSTEM", "STOP_TRACE", "")->pid = replay->machine->report.model->job.pid;
	end_row(replay);
}

/* Marks are the only rows with room for a sentence. */
static void put_notes(struct replay *replay)
{
	if (((struct dump *)replay->context)->has_shared_device)
		export_note(
			replay->job, NULL,
			"Processes that share a device are kept apart, with a Device Id of "
			"DEVICE-PID for all but the largest. For one alone, add --process PID.");
	vec_each(note, &replay->job->notes.all) {
		char *text = xasprintf("memtop: %s", *note);

		begin_row(replay, "MSTX", "Mark", text);
		end_row_on_devices(replay, 0, 0, true);
		free(text);
	}
}

void memscope_each_row(struct export_job *job, memscope_put *put, void *context)
{
	static const struct replay_listener listener = {
		.resume = put_start,
		.pause = put_stop,
		.finish = put_notes,
		.arrive = arrive,
		.depart = depart,
		.mark = put_mark,
		.begin_phase = begin_phase,
		.end_phase = end_phase,
		.begin_op = begin_op,
		.end_op = end_op,
		.incident = put_oom,
		.event = put_event,
	};
	const struct export_machine *machine = job->machines.items;
	struct dump dump = { put, context, .labels = TABLE_OF(struct device_label),
			     .keeps_leftovers = machine->report.when.kind == WHEN_EXIT };

	replay_run(job, machine, &listener, &dump);
	buf_free(&dump.row.attributes);
	buf_free(&dump.name);
	buf_free(&dump.text);
	memscope_texts_free(&dump.texts);
	table_clear(&dump.labels);
}
