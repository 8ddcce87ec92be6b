/* By column. Most numbers are 0 or one of two guesses, and take two bits that say which. */
#include "store/keyframe_tallies.h"

#include "store/columns.h"
#include "store/keyframe_moment.h"
#include "store/record_codec.h"

/* Recordings hold these numbers. */
enum tally_column {
	OF_CHOICES,
	OF_STACKS,
	OF_BYTES,
	OF_COUNTS,
	OF_TIMES,
	OF_TURNS,
	OF_TRENDS,
	OF_STAIRS,
	OF_THE_REST,
	TALLY_COLUMNS,
};

enum choice {
	CHOICE_ZERO,
	CHOICE_FIRST,
	CHOICE_SECOND,
	CHOICE_STEP, /* from the first guess. It is in the number's column */
};

#define CHOICE_BITS 2
#define CHOICES_PER_BYTE 4
#define MAX_TRUSTED_TALLIES 1000000 /* so many get room before they have been seen */
#define INDEX_SLOTS_PER_TALLY 4

struct coder {
	struct codec columns[TALLY_COLUMNS];
	unsigned choices, choice_count;
	/* Of the tally before. */
	struct tally_key key;
	struct stair first_stair;
	struct stair change; /* its time and turn, of the last that changed long after it rose */
	uint64_t step;
};

static enum choice put_choice(struct coder *coder, enum choice choice)
{
	struct buf *out = coder->columns[OF_CHOICES].out;
	unsigned place = coder->choice_count++ % CHOICES_PER_BYTE;

	if (!place) {
		*buf_reserve(out, 1) = 0;
		out->len++;
	}
	out->data[out->len - 1] = (char)(out->data[out->len - 1] | choice << place * CHOICE_BITS);
	return choice;
}

static enum choice get_choice(struct coder *coder)
{
	struct codec *column = &coder->columns[OF_CHOICES];
	unsigned place = coder->choice_count++ % CHOICES_PER_BYTE;

	if (!place && column->at < column->end)
		coder->choices = *column->at++;
	else if (!place)
		column->failed = true;
	return coder->choices >> place * CHOICE_BITS & CHOICE_STEP;
}

static inline uint64_t choose(struct coder *coder, enum tally_column column, uint64_t value,
			      uint64_t first, uint64_t second)
{
	const uint64_t guesses[] = { 0, first, second };
	enum choice choice = CHOICE_ZERO;

	if (codec_is_reading(coder->columns)) {
		choice = get_choice(coder);
	} else {
		while (choice < CHOICE_STEP && guesses[choice] != value)
			choice++;
		put_choice(coder, choice);
	}
	if (choice < CHOICE_STEP)
		return guesses[choice];
	return first + (uint64_t)codec_signed(&coder->columns[column], (int64_t)(value - first));
}

#define CHOOSE(coder, column, field, first, second) \
	((field) = (__typeof__(field))choose(coder, column, field, first, second))

/* Times are nearly always whole units. */
static void choose_time(struct coder *coder, uint64_t *time_ns, uint64_t first_ns,
			uint64_t second_ns)
{
	uint64_t units = choose(coder, OF_TIMES, *time_ns / RECORD_TIME_UNIT_NS,
				first_ns / RECORD_TIME_UNIT_NS, second_ns / RECORD_TIME_UNIT_NS);

	*time_ns = units * RECORD_TIME_UNIT_NS +
		   choose(coder, OF_THE_REST, *time_ns % RECORD_TIME_UNIT_NS, 0, 0);
}

static void code_key(struct coder *coder, struct tally_key *key)
{
	const struct tally_key *last = &coder->key;

	CHOOSE(coder, OF_STACKS, key->stack, last->stack, last->stack + 1);
	CHOOSE(coder, OF_THE_REST, key->process, last->process, 0);
	CHOOSE(coder, OF_THE_REST, key->device, last->device, 0);
	CHOOSE(coder, OF_THE_REST, key->kind, last->kind, 0);
	CHOOSE(coder, OF_THE_REST, key->source, last->source, 0);
	CHOOSE(coder, OF_THE_REST, key->module, last->module, 0);
	CHOOSE(coder, OF_THE_REST, key->space, last->space, 0);
	CHOOSE(coder, OF_THE_REST, key->pages, last->pages, 0);
	CHOOSE(coder, OF_THE_REST, key->parent, last->parent, 0);
	coder->key = *key;
}

static void code_value(struct coder *coder, struct tally_value *value, const struct tally *tally)
{
	CHOOSE(coder, OF_BYTES, value->bytes, 0, tally->climb.past.highest);
	CHOOSE(coder, OF_COUNTS, value->blocks, 1, tally->allocs);
	CHOOSE(coder, OF_BYTES, value->part, 0, value->bytes);
}

static void code_stair(struct coder *coder, struct stair *stair, const struct stair *before,
		       uint64_t rise_bytes, int64_t highest)
{
	uint64_t blocks = (uint64_t)stair->blocks << 1 | stair->is_ramp;

	choose_time(coder, &stair->time_ns, before->time_ns, 0);
	CHOOSE(coder, OF_TURNS, stair->turn, before->turn, before->turn + 1);
	CHOOSE(coder, OF_THE_REST, stair->step, before->step, before->step + 1);
	CHOOSE(coder, OF_BYTES, stair->bytes, before->bytes + rise_bytes, highest);
	CHOOSE(coder, OF_COUNTS, blocks, ((uint64_t)before->blocks + 1) << 1, 0);
	stair->blocks = blocks >> 1;
	stair->is_ramp = blocks & 1;
}

/* Returns the top one, or else the last first one. NULL if there cannot be so many. */
static const struct stair *code_stairs(struct coder *coder, struct tally *tally)
{
	struct climb *climb = &tally->climb;
	uint64_t count = codec_unsigned(&coder->columns[OF_STAIRS], climb->stairs.count);
	const struct stair *before = &coder->first_stair;
	uint64_t rise_bytes = 0;

	if (count > MAX_STAIRS || (count && tally->key.kind != TALLY_BLOCKS))
		return NULL;
	if (count != climb->stairs.count)
		vec_resize(&climb->stairs, count);
	vec_each(stair, &climb->stairs) {
		code_stair(coder, stair, before, rise_bytes, climb->past.highest);
		rise_bytes = (uint64_t)stair->bytes - (uint64_t)before->bytes;
		before = stair;
	}
	if (count)
		coder->first_stair = (struct stair){ .time_ns = climb->stairs.items->time_ns,
						     .turn = climb->stairs.items->turn,
						     .step = climb->stairs.items->step };
	return before;
}

static uint64_t distance(uint64_t one, uint64_t other)
{
	return one > other ? one - other : other - one;
}

static void code_past(struct coder *coder, struct climb *climb, const struct stair *top)
{
	struct climb_past *past = &climb->past;
	const struct stair *near = &coder->change;

	/* Blocks that were made one after another tend to go so too. */
	if (choose(coder, OF_THE_REST,
		   distance(past->changed_ns, top->time_ns) <=
			   distance(past->changed_ns, near->time_ns),
		   1, 0))
		near = top;
	CHOOSE(coder, OF_TURNS, climb->turn, near->turn, near->turn + 1);
	choose_time(coder, &past->changed_ns, near->time_ns, 0);
	if (near != top || distance(past->changed_ns, top->time_ns) > MILLISECOND)
		coder->change = (struct stair){ past->changed_ns, climb->turn };
	CHOOSE(coder, OF_BYTES, past->returned_bytes, 0, past->highest);
	CHOOSE(coder, OF_TURNS, past->returned_turns, 0, 1);
	choose_time(coder, &past->drain_until_ns, past->changed_ns, 0);
	choose_time(coder, &past->drain_since_ns, past->drain_until_ns, 0);
	CHOOSE(coder, OF_COUNTS, past->drain_falls, 1, 2);
	CHOOSE(coder, OF_BYTES, past->drain_bytes, 0, past->highest);
}

/* From the newest step back. */
static void code_trend(struct coder *coder, struct tally *tally)
{
	struct trend *trend = &tally->trend;
	uint64_t highest = tally->climb.past.highest;
	uint64_t level = (uint64_t)tally->value.bytes + (uint64_t)tally->left.bytes;

	coder->step = CHOOSE(coder, OF_THE_REST, trend->step, coder->step,
			     tally->climb.past.changed_ns / TREND_STEP_NS);
	for (uint64_t i = 0; i < TREND_STEPS; i++) {
		size_t at = (trend->step - i) % TREND_STEPS;

		level = CHOOSE(coder, OF_TRENDS, trend->high[at], level, highest);
		CHOOSE(coder, OF_TRENDS, trend->low[at], level, highest);
	}
}

/* All but its key. False if it makes no sense. */
static CODEC_FAST bool code_tally(struct coder *coder, struct tally *tally)
{
	const struct stair *top;

	CHOOSE(coder, OF_BYTES, tally->climb.past.highest, 0, 0);
	CHOOSE(coder, OF_COUNTS, tally->allocs, 1, 2);
	code_value(coder, &tally->value, tally);
	code_value(coder, &tally->left, tally);
	CHOOSE(coder, OF_COUNTS, tally->frees,
	       (uint64_t)tally->allocs - tally->value.blocks - tally->left.blocks, 0);
	top = code_stairs(coder, tally);
	if (!top)
		return false;
	code_past(coder, &tally->climb, top);
	code_trend(coder, tally);
	/* Each starts a byte, so that zstd finds those that are alike. */
	coder->choice_count = 0;
	return true;
}

static void save_tallies(struct codec *codec, struct model *model)
{
	struct buf columns[TALLY_COLUMNS] = { 0 };
	struct coder coder = { 0 };

	for (int i = 0; i < TALLY_COLUMNS; i++)
		coder.columns[i].out = &columns[i];
	vec_each(tally, &model->tallies.all) {
		code_key(&coder, &tally->key);
		code_tally(&coder, tally);
	}
	columns_join(codec->out, columns, TALLY_COLUMNS);
	for (int i = 0; i < TALLY_COLUMNS; i++)
		buf_free(&columns[i]);
}

/* The next one, or NULL if the loading has failed. */
static struct tally *add_tally(struct codec *codec, struct model *model,
			       const struct tally_key *key)
{
	size_t id = model->tallies.all.count;

	if (!codec_require(codec,
			   model_add_tally(model, key) && model->tallies.all.count == id + 1))
		return NULL;
	tallies_touch(&model->tallies, id);
	return &model->tallies.all.items[id];
}

/* Each time that it grew, it would visit every tally. */
static void reserve_index(struct tallies *tallies, size_t count)
{
	size_t slot_count = 1;

	while (slot_count < MIN(count, MAX_TRUSTED_TALLIES) * INDEX_SLOTS_PER_TALLY)
		slot_count *= 2;
	if (count && !tallies->index.count)
		vec_resize(&tallies->index, slot_count);
}

static void load_tallies(struct codec *codec, struct model *model, size_t count)
{
	struct coder coder = { 0 };

	codec_require(codec, columns_split(coder.columns, TALLY_COLUMNS, codec->at,
					   codec->end - codec->at));
	reserve_index(&model->tallies, count);
	while (count-- && !codec->failed) {
		struct tally_key key = { 0 };
		struct tally *tally;

		code_key(&coder, &key);
		tally = add_tally(codec, model, &key);
		if (!tally)
			return;
		codec_require(codec,
			      code_tally(&coder, tally) && !coder.columns[OF_CHOICES].failed);
		codec->stair_bytes += tally->climb.stairs.count * sizeof(struct stair);
	}
	codec_require(codec, columns_are_used_up(coder.columns, TALLY_COLUMNS));
}

void codec_tallies(struct codec *codec, struct model *model)
{
	struct codec_group group = codec_begin(codec);
	size_t count = codec_count(codec, model->tallies.all.count);

	if (codec_is_reading(codec))
		load_tallies(codec, model, count);
	else
		save_tallies(codec, model);
	codec_end(codec, group);
}

static void load_old_key(struct codec *codec, struct tally_key *key)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, key->process);
	CODEC_UNSIGNED(codec, key->stack);
	CODEC_UNSIGNED(codec, key->device);
	CODEC_UNSIGNED(codec, key->kind);
	CODEC_UNSIGNED(codec, key->source);
	CODEC_UNSIGNED(codec, key->module);
	CODEC_UNSIGNED(codec, key->space);
	CODEC_UNSIGNED(codec, key->pages);
	CODEC_UNSIGNED(codec, key->parent);
	codec_end(codec, group);
}

void load_old_tallies(struct codec *codec, struct model *model)
{
	for (size_t left = codec_count(codec, 0); left && !codec->failed; left--) {
		struct codec_group group = codec_begin(codec);
		struct tally_key key = { 0 };
		struct tally *tally;

		load_old_key(codec, &key);
		tally = add_tally(codec, model, &key);
		if (tally)
			codec_tally(codec, tally);
		codec_end(codec, group);
	}
}
