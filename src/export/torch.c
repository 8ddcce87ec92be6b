/* PyTorch's memory snapshot: each device's pools, as a trace and a last state. */
#include "analysis/cause.h"
#include "export/pickle.h"
#include "export/torch_segments.h"
#include "model/books.h"
#include "model/names.h"
#include "model/segment.h"

enum {
	KEPT_FRAMES,
	KEPT_HAS_OWN_SEGMENT
};

/* One process's memory on one device. */
struct slot {
	uint16_t device;
	uint32_t pid;
	uint32_t trace; /* the memo of its list */
	struct table segments;
	struct torch_regions blocks; /* those of the last state */
	bool has_lost_range;
};

struct snapshot {
	struct torch_words words;
	VEC(struct slot) slots;
	uint32_t annotations, open_list; /* memos */
	bool keeps_leftovers;
};

static bool is_shown(unsigned device, unsigned source)
{
	return device == DEVICE_HOST ? source == SOURCE_TORCH : source_is_pool(source);
}

static struct slot *find_slot(const struct replay *replay, uint32_t process, unsigned device)
{
	struct snapshot *snapshot = replay->context;

	vec_each(slot, &snapshot->slots)
		if (slot->device == device && slot->pid == replay_pid(replay, process))
			return slot;
	return NULL;
}

static struct slot *slot_of(const struct replay *replay, const struct replayed_life *life)
{
	return life->size && is_shown(life->key.device, life->key.source)
		       ? find_slot(replay, life->key.process, life->key.device)
		       : NULL;
}

/*
 * The lists grow by turns. A list that was recalled must be taken off the pickle's stack, and the
 * viewer knows no POP, so it is stored under a key that gets its real value last.
 */
static void open_list(struct snapshot *snapshot, uint32_t list)
{
	if (snapshot->open_list == list)
		return;
	if (snapshot->open_list)
		pickle_op(snapshot->words.out, PICKLE_SET_ITEM);
	snapshot->open_list = list;
	if (!list)
		return;
	torch_put_word(&snapshot->words, "segments");
	pickle_recall(snapshot->words.out, list);
}

static struct torch_words *begin_item(struct replay *replay, uint32_t list, const char *key,
				      const char *word)
{
	struct snapshot *snapshot = replay->context;
	struct torch_words *words = &snapshot->words;

	export_drain(replay->job);
	open_list(snapshot, list);
	pickle_op(words->out, PICKLE_DICT);
	pickle_op(words->out, PICKLE_MARK);
	torch_put_word(words, key);
	torch_put_word(words, word);
	torch_put_number(words, "time_us",
			 (int64_t)(export_unix_ns(replay->machine, replay->now_ns) / 1000));
	return words;
}

static void end_item(struct torch_words *words)
{
	pickle_op(words->out, PICKLE_SET_ITEMS);
	pickle_op(words->out, PICKLE_APPEND);
}

static struct torch_words *begin_entry(struct replay *replay, const struct slot *slot,
				       const char *action, uint64_t addr, int64_t size)
{
	struct torch_words *words = begin_item(replay, slot->trace, "action", action);

	if (addr)
		torch_put_number(words, "addr", (int64_t)addr);
	torch_put_number(words, "size", size);
	torch_put_number(words, "stream", 0);
	return words;
}

static void put_region(struct replay *replay, const struct slot *slot, const char *action,
		       const struct torch_region *region)
{
	struct torch_words *words = begin_entry(replay, slot, action, region->addr, region->size);

	torch_put_stack_again(words, region->frames);
	end_item(words);
}

static void put_metadata(struct torch_words *words, const char *text)
{
	torch_put_word(words, "user_metadata");
	pickle_text(words->out, text);
}

static void add_segment(struct replay *replay, struct slot *slot, struct torch_region segment,
			uint32_t stack)
{
	struct torch_words *words =
		begin_entry(replay, slot, segment.is_mapped ? "segment_map" : "segment_alloc",
			    segment.addr, segment.size);

	segment.frames = torch_put_stack(words, replay, stack);
	end_item(words);
	*(struct torch_region *)table_add(&slot->segments, segment.addr, NULL) = segment;
}

static void drop_segment(struct replay *replay, struct slot *slot, struct torch_region *segment)
{
	put_region(replay, slot, segment->is_mapped ? "segment_unmap" : "segment_free", segment);
	table_remove(&slot->segments, segment);
}

static void add_range(struct replay *replay, struct slot *slot, const struct process *process,
		      const struct range *range)
{
	const struct segment *behind;

	if (!range->start || table_find(&slot->segments, range->start))
		return;
	behind = range_segment(process, range);
	add_segment(replay, slot,
		    (struct torch_region){ range->start, range->size, .is_mapped = range->handle },
		    behind ? books_tally(replay->model, behind->block.tally)->key.stack : 0);
}

/* False if the driver's ranges do not hold all of the block, as with tensors on the CPU. */
static bool add_ranges_under(struct replay *replay, struct slot *slot,
			     const struct replayed_life *life)
{
	const struct process *process = model_process(replay->model, life->key.process);
	const struct range *range;

	for (uint64_t at = life->addr; at - life->addr < (uint64_t)life->size;
	     at = range->start + range->size) {
		range = slot->device == DEVICE_HOST || source_info(life->key.source)->has_no_ranges
				? NULL
				: range_at(process, at);
		if (!range)
			return false;
		add_range(replay, slot, process, range);
	}
	return true;
}

static bool has_gone(const struct process *process, const struct torch_region *segment)
{
	const struct range *range = range_at(process, segment->addr);

	return !segment->is_own &&
	       (!range || range->start != segment->addr || range->size != segment->size);
}

/* Drops the segments that the process no longer has, or all of them with no process. */
static void sweep(struct replay *replay, struct slot *slot, const struct process *process)
{
	VEC(uint64_t) gone = { 0 };

	for (struct torch_region *segment = NULL; (segment = table_next(&slot->segments, segment));)
		if (!process || has_gone(process, segment))
			*vec_add(&gone) = segment->addr;
	vec_each(addr, &gone)
		drop_segment(replay, slot, table_find(&slot->segments, *addr));
	vec_free(&gone);
	slot->has_lost_range = false;
}

static void put_free(struct replay *replay, struct slot *slot, const struct torch_region *block,
		     uint32_t stack)
{
	struct torch_words *words =
		begin_entry(replay, slot, "free_requested", block->addr, block->size);
	struct torch_region freed = *block;

	if (stack)
		freed.frames = torch_put_stack(words, replay, stack);
	else
		torch_put_stack_again(words, freed.frames);
	end_item(words);
	put_region(replay, slot, "free_completed", &freed);
}

/* After an exec, the same pid starts afresh. */
static void drop_leftovers(struct replay *replay, struct slot *slot)
{
	vec_each(block, &slot->blocks.all)
		put_free(replay, slot, block, 0);
	slot->blocks.all.count = 0;
	sweep(replay, slot, NULL);
}

static const char *owner_of_life(struct replay *replay, const struct replayed_life *life)
{
	struct tally_key key = life->key;

	key.stack = replay_stack(replay, key.stack);
	return owner_of(&replay->stacks.owners, replay->stacks.model, &key);
}

static void arrive(struct replay *replay, struct replayed_life *life)
{
	struct slot *slot = slot_of(replay, life);
	struct torch_words *words;
	const char *owner;

	if (!slot)
		return;
	if (slot->blocks.all.count)
		drop_leftovers(replay, slot);
	if (!add_ranges_under(replay, slot, life) && !table_find(&slot->segments, life->addr)) {
		life->kept[KEPT_HAS_OWN_SEGMENT] = true;
		add_segment(replay, slot,
			    (struct torch_region){ life->addr, life->size, .is_own = true },
			    life->key.stack);
	}
	words = begin_entry(replay, slot, "alloc", life->addr, life->size);
	life->kept[KEPT_FRAMES] = torch_put_stack(words, replay, life->key.stack);
	owner = owner_of_life(replay, life);
	if (strcmp(owner, "other") != 0)
		put_metadata(words, owner);
	end_item(words);
}

static void relabel(struct replay *replay, struct replayed_life *life)
{
	struct slot *slot = slot_of(replay, life);
	struct torch_words *words;

	if (!slot)
		return;
	words = begin_entry(replay, slot, "annotate", life->addr, life->size);
	torch_put_stack_again(words, life->kept[KEPT_FRAMES]);
	put_metadata(words, owner_of_life(replay, life));
	end_item(words);
}

static bool stays(const struct replay *replay, enum departure why)
{
	const struct snapshot *snapshot = replay->context;

	return why == DEPARTURE_NONE ||
	       (why == DEPARTURE_WITH_PROCESS && snapshot->keeps_leftovers);
}

static void depart(struct replay *replay, struct replayed_life *life, enum departure why)
{
	struct torch_region block = { life->addr, life->size, life->kept[KEPT_FRAMES] }, *own;
	struct slot *slot = slot_of(replay, life);
	const struct range *range;

	if (!slot)
		return;
	if (stays(replay, why)) {
		*vec_add(&slot->blocks.all) = block;
		return;
	}
	put_free(replay, slot, &block, replay_freeing_stack(replay, why));
	if (life->kept[KEPT_HAS_OWN_SEGMENT]) {
		own = table_find(&slot->segments, life->addr);
		if (own)
			drop_segment(replay, slot, own);
		return;
	}
	/* A range whose memory has gone lasts as long as the blocks in it. */
	range = range_at(model_process(replay->model, life->key.process), life->addr);
	slot->has_lost_range |= !range || range->hollow;
}

static void end_process(struct replay *replay, uint32_t process, enum departure why)
{
	struct snapshot *snapshot = replay->context;

	vec_each(slot, &snapshot->slots)
		if (slot->pid == replay_pid(replay, process) && !stays(replay, why))
			sweep(replay, slot, NULL);
}

static void follow_ranges(struct replay *replay, enum record_type type, const struct event *event)
{
	const struct process *process = model_process(replay->model, event->process);
	struct snapshot *snapshot = replay->context;
	struct torch_region *segment;

	if (!process || process->ended || type == RECORD_BLOCK_ALLOC)
		return;
	vec_each(slot, &snapshot->slots) {
		if (slot->pid != process->info.pid || slot->blocks.all.count)
			continue;
		if (slot->has_lost_range)
			sweep(replay, slot, process);
		else if (event->addr && (segment = table_find(&slot->segments, event->addr)) &&
			 has_gone(process, segment))
			drop_segment(replay, slot, segment);
	}
}

/* A cache's empty segments have no block to bring them in. */
static void restate_ranges(struct replay *replay)
{
	vec_each(process, &replay->model->processes) {
		vec_each(range, &process->ranges) {
			struct slot *slot = find_slot(
				replay, process - replay->model->processes.items, range->device);

			if (slot && is_shown(range->device, range->owner))
				add_range(replay, slot, process, range);
		}
	}
}

/* PyTorch tells only of a request that no retry cured. */
static void put_oom(struct replay *replay, const struct incident *incident,
		    const struct incident *whole)
{
	struct slot *slot = find_slot(replay, incident->first.process, incident->first.device);
	struct site_cache sites = { 0 };
	struct buf text = { 0 };
	struct torch_words *words;
	struct cause cause;
	int64_t free_bytes;

	if (!slot || !whole || whole->verdict == VERDICT_RECOVERED || incident_is_kill(whole) ||
	    incident->first.time_ns < replay->now_ns)
		return;
	free_bytes = replay_free_at(replay, incident);
	cause_find(&cause, &sites, replay->machine->report.model, whole);
	buf_printf(&text, "%s%s%s", cause.verdict,
		   incident_is_lower_bound(whole) ? " The size is a lower bound." : "",
		   free_bytes == UNKNOWN ? " The device's free memory is not known." : "");
	words = begin_entry(replay, slot, "oom", 0, whole->requested);
	torch_put_number(words, "device_free", MAX(free_bytes, 0));
	torch_put_stack(words, replay, incident->first.stack);
	put_metadata(words, buf_text(&text));
	end_item(words);
	cause_free(&cause);
	site_cache_free(&sites);
	buf_free(&text);
}

static void annotate(struct replay *replay, uint32_t process, const struct phase *phase,
		     const char *stage)
{
	struct snapshot *snapshot = replay->context;

	vec_each(slot, &snapshot->slots) {
		struct torch_words *words;

		if (slot->pid != replay_pid(replay, process))
			continue;
		words = begin_item(replay, snapshot->annotations, "stage", stage);
		torch_put_number(words, "device", device_index(slot->device));
		torch_put_word(words, "name");
		words->text.len = 0;
		replay_put_phase_name(&words->text, replay, phase);
		pickle_text(words->out, buf_text(&words->text));
		end_item(words);
	}
}

static void begin_phase(struct replay *replay, uint32_t process, const struct phase *phase)
{
	annotate(replay, process, phase, "START");
}

static void end_phase(struct replay *replay, uint32_t process, const struct phase *phase)
{
	annotate(replay, process, phase, "END");
}

static bool is_shared(const struct export_machine *machine, const struct slot *slot)
{
	const struct model *model = machine->report.model;

	vec_each(usage, &model->usages)
		for (int source = 0; source < SOURCE_COUNT; source++)
			if (usage->device == slot->device && is_shown(slot->device, source) &&
			    usage->sources[source].allocs &&
			    model_process(model, usage->process)->info.pid != slot->pid)
				return !machine->report.pid;
	return false;
}

/* The host comes last, and has a number only if no accelerator has a pool. */
static void choose_slots(struct export_job *job, struct snapshot *snapshot)
{
	const struct export_machine *machine = job->machines.items;
	uint16_t devices[MAX_DEVICES];
	size_t count = devices_in_order(machine->report.model, devices);

	for (size_t i = 0; i < count; i++) {
		struct slot slot = { devices[i], export_main_pid(machine, devices[i], is_shown),
				     .segments = TABLE_OF(struct torch_region) };
		struct figure name = device_name(slot.device);

		if (!slot.pid || !export_wants_device(job, slot.device))
			continue;
		if (snapshot->slots.count &&
		    device_kind(slot.device) != device_kind(snapshot->slots.items[0].device)) {
			if (slot.device != DEVICE_HOST)
				export_note(job, NULL, "%s is left out. For it, add --device %s.",
					    name.text, name.text);
			continue;
		}
		if (strchr(name.text, '.'))
			export_note(job, NULL, "%s is the snapshot's device %u.", name.text,
				    device_index(slot.device));
		if (is_shared(machine, &slot))
			export_note(job, NULL,
				    "A snapshot has one process on each device, and on %s that is "
				    "%u. For another, add --process PID.",
				    name.text, slot.pid);
		*vec_add(&snapshot->slots) = slot;
	}
}

static uint32_t put_empty_list(struct torch_words *words)
{
	pickle_op(words->out, PICKLE_LIST);
	pickle_remember(words->out, words->memos);
	return words->memos++;
}

static void put_opening(struct snapshot *snapshot)
{
	struct torch_words *words = &snapshot->words;
	unsigned index = 0;

	pickle_begin(words->out);
	pickle_op(words->out, PICKLE_DICT);
	torch_put_word(words, "device_traces");
	pickle_op(words->out, PICKLE_LIST);
	vec_each(slot, &snapshot->slots) {
		for (; index <= device_index(slot->device); index++) {
			slot->trace = put_empty_list(words);
			pickle_op(words->out, PICKLE_APPEND);
		}
	}
	pickle_op(words->out, PICKLE_SET_ITEM);
	torch_put_word(words, "external_annotations");
	snapshot->annotations = put_empty_list(words);
	pickle_op(words->out, PICKLE_SET_ITEM);
}

/* The viewer shows the settings as they are, so the notes go there. */
static void put_closing(struct export_job *job, struct snapshot *snapshot)
{
	struct torch_words *words = &snapshot->words;
	size_t strays = 0;

	open_list(snapshot, 0);
	torch_put_word(words, "segments");
	pickle_op(words->out, PICKLE_LIST);
	vec_each(slot, &snapshot->slots)
		strays += torch_put_segments(job, words, device_index(slot->device),
					     &slot->segments, &slot->blocks);
	pickle_op(words->out, PICKLE_SET_ITEM);
	if (strays && !job->err)
		export_note(job, NULL,
			    "%zu live blocks overlap others, so they are in the trace only.",
			    strays);
	torch_put_word(words, "allocator_settings");
	pickle_op(words->out, PICKLE_DICT);
	torch_put_word(words, "memtop_notes");
	pickle_op(words->out, PICKLE_LIST);
	vec_each(note, &job->notes.all) {
		pickle_text(words->out, *note);
		pickle_op(words->out, PICKLE_APPEND);
	}
	pickle_op(words->out, PICKLE_SET_ITEM);
	pickle_op(words->out, PICKLE_SET_ITEM);
	pickle_op(words->out, PICKLE_STOP);
}

static char *write_snapshot(struct export_job *job)
{
	static const struct replay_listener listener = {
		.resume = restate_ranges,
		.end_process = end_process,
		.arrive = arrive,
		.relabel = relabel,
		.depart = depart,
		.begin_phase = begin_phase,
		.end_phase = end_phase,
		.incident = put_oom,
		.event = follow_ranges,
	};
	const struct export_machine *machine = job->machines.items;
	struct snapshot snapshot = { .keeps_leftovers = machine->report.when.kind == WHEN_EXIT };

	choose_slots(job, &snapshot);
	if (!snapshot.slots.count)
		return xstrdup("a snapshot shows a framework's pool, and there is none here. The "
			       "other formats have the driver's blocks too.");
	torch_words_init(&snapshot.words, &job->out);
	put_opening(&snapshot);
	replay_run(job, machine, &listener, &snapshot);
	put_closing(job, &snapshot);
	vec_each(slot, &snapshot.slots) {
		table_clear(&slot->segments);
		vec_free(&slot->blocks.all);
	}
	vec_free(&snapshot.slots);
	torch_words_free(&snapshot.words);
	return NULL;
}

const struct export_format export_torch = {
	"torch",	   ".pickle",		"at https://pytorch.org/memory_viz",
	.is_binary = true, .has_history = true, .write = write_snapshot,
};
