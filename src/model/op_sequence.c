#include "model/op_sequence.h"

#include "model/model.h"

uint32_t process_step(const struct process *process)
{
	for (size_t i = process->progress.open.count; i-- > 0;)
		if (process->progress.open.items[i].step)
			return process->progress.open.items[i].step;
	return 0;
}

static int compare_with_sequence(const void *serial, const void *sequence)
{
	return COMPARE(*(const uint64_t *)serial, ((const struct sequence *)sequence)->serial);
}

struct sequence *sequences_find(const struct sequences *sequences, uint64_t serial)
{
	if (!sequences->all.count)
		return NULL;
	return bsearch(&serial, sequences->all.items, sequences->all.count, sizeof(struct sequence),
		       compare_with_sequence);
}

void sequences_free(struct sequences *sequences)
{
	vec_each(sequence, &sequences->all)
		vec_free(&sequence->entries);
	vec_free(&sequences->all);
}

/* NULL once the process has left that step. */
static struct sequence *current(const struct sequences *sequences,
				const struct sequence_place *place, const struct process *process)
{
	struct sequence *sequence = sequences_find(sequences, place->serial);

	return sequence && sequence->step == process_step(process) ? sequence : NULL;
}

static void release(struct sequences *sequences, uint64_t serial)
{
	struct sequence *sequence = sequences_find(sequences, serial);

	if (sequence)
		sequence->is_in_use = false;
}

static void drop_oldest(struct sequences *sequences)
{
	size_t kept = 0, count = sequences->all.count;

	vec_each(sequence, &sequences->all) {
		if (sequence->is_in_use ||
		    (sequences->entry_count <= MAX_KEPT_ENTRIES && count < MAX_SEQUENCES)) {
			sequences->all.items[kept++] = *sequence;
			continue;
		}
		sequences->entry_count -= sequence->entries.count;
		count--;
		vec_free(&sequence->entries);
	}
	sequences->all.count = kept;
}

static struct sequence *begin(struct sequences *sequences, struct sequence_place *place,
			      const struct process *process, const int64_t *level, uint64_t serial,
			      uint64_t time_ns)
{
	enum side side = level[SIDE_ACCELERATORS] ? SIDE_ACCELERATORS : SIDE_HOST;
	struct sequence *sequence;

	release(sequences, place->previous);
	drop_oldest(sequences);
	*place = (struct sequence_place){ serial, place->serial, { level[0], level[1] } };
	sequence = vec_add(&sequences->all);
	*sequence = (struct sequence){
		serial, process->info.pid, process->info.rank,	process_step(process),
		side,	.is_in_use = true, .start_ns = time_ns, .start_level = level[side]
	};
	return sequence;
}

void sequence_append(struct sequences *sequences, struct sequence_place *place,
		     const struct process *process, const int64_t level[SIDE_COUNT],
		     struct op_entry entry, uint64_t serial, uint64_t time_ns)
{
	struct sequence *sequence = current(sequences, place, process);

	if (!sequence)
		sequence = begin(sequences, place, process, level, serial, time_ns);
	sequence->end_ns = time_ns;
	if (sequence->entries.count >= MAX_SEQUENCE_ENTRIES) {
		sequence->dropped++;
		return;
	}
	entry.allocated = place->unassigned;
	entry.peak = level[sequence->side];
	place->unassigned = 0;
	*vec_add(&sequence->entries) = entry;
	sequences->entry_count++;
}

/* Nothing lay on an accelerator so far. */
static void turn_to_accelerators(struct sequence *sequence, struct sequence_place *place)
{
	sequence->side = SIDE_ACCELERATORS;
	sequence->start_level = place->unassigned = 0;
	vec_each(entry, &sequence->entries)
		*entry = (struct op_entry){ entry->name, entry->stack };
}

void sequence_follow(struct sequences *sequences, struct sequence_place *place,
		     const struct process *process, const int64_t level[SIDE_COUNT],
		     bool is_in_operator)
{
	struct sequence *sequence;
	struct op_entry *last;
	int64_t change;

	if (memcmp(level, place->level, sizeof(place->level)) == 0)
		return;
	sequence = current(sequences, place, process);
	if (sequence && sequence->side == SIDE_HOST && level[SIDE_ACCELERATORS])
		turn_to_accelerators(sequence, place);
	change = sequence ? level[sequence->side] - place->level[sequence->side] : 0;
	memcpy(place->level, level, sizeof(place->level));
	if (!change || sequence->dropped || !sequence->entries.count)
		return;
	last = &sequence->entries.items[sequence->entries.count - 1];
	if (change < 0)
		last->freed -= change;
	else if (is_in_operator)
		last->allocated += change;
	else
		place->unassigned += change;
	last->peak = MAX(last->peak, level[sequence->side]);
}

void sequence_note_gap(struct sequences *sequences, const struct sequence_place *place,
		       const struct process *process)
{
	struct sequence *sequence = current(sequences, place, process);

	if (sequence)
		sequence->has_gaps = true;
}

void sequence_leave(struct sequences *sequences, const struct sequence_place *place)
{
	release(sequences, place->serial);
	release(sequences, place->previous);
}
