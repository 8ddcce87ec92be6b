#include "store/keyframe_operators.h"

#include "model/names.h"
#include "model/operators.h"
#include "store/keyframe_moment.h"

static void codec_touch(struct codec *codec, struct touch *touch)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, touch->time_ns);
	CODEC_UNSIGNED(codec, touch->name);
	CODEC_UNSIGNED(codec, touch->stack);
	CODEC_UNSIGNED(codec, touch->tensor);
	CODEC_UNSIGNED(codec, touch->flags);
	codec_end(codec, group);
}

/* All but its address and its size. */
static void codec_life(struct codec *codec, struct life *life)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, life->serial);
	CODEC_UNSIGNED(codec, life->pid);
	CODEC_UNSIGNED(codec, life->tid);
	CODEC_UNSIGNED(codec, life->step);
	CODEC_UNSIGNED(codec, life->device);
	CODEC_UNSIGNED(codec, life->source);
	CODEC_UNSIGNED(codec, life->is_freed);
	codec_touch(codec, &life->birth);
	codec_touch(codec, &life->death);
	CODEC_EACH(codec, touch, &life->touches) {
		codec_touch(codec, touch);
		codec_require(codec, life->touches.count <= MAX_TOUCHES);
	}
	CODEC_UNSIGNED(codec, life->touch_count);
	CODEC_UNSIGNED(codec, life->last_call);
	CODEC_UNSIGNED(codec, life->state);
	CODEC_UNSIGNED(codec, life->doubt);
	CODEC_UNSIGNED(codec, life->verdicts);
	CODEC_UNSIGNED(codec, life->is_output);
	CODEC_UNSIGNED(codec, life->users);
	CODEC_UNSIGNED(codec, life->site);
	CODEC_UNSIGNED(codec, life->birth_mark);
	CODEC_UNSIGNED(codec, life->rest_mark);
	codec_touch(codec, &life->rest);
	CODEC_UNSIGNED(codec, life->rest_calls);
	CODEC_SIGNED(codec, life->rest_allocated);
	CODEC_SIGNED(codec, life->rest_freed);
	codec_require(codec, life->state < LIFE_STATE_COUNT && life->doubt < DOUBT_COUNT &&
				     life->source < SOURCE_COUNT && device_is_valid(life->device));
	codec_end(codec, group);
}

static bool codec_extent(struct codec *codec, uint64_t *addr, int64_t *size)
{
	CODEC_UNSIGNED(codec, *addr);
	CODEC_UNSIGNED(codec, *size);
	return codec_require(codec, *addr && *size >= 0 && *size <= MAX_BLOCK_BYTES);
}

static void codec_lives(struct codec *codec, struct lives *lives)
{
	size_t count = codec_count(codec, lives->by_start.count);
	struct life *life = NULL;

	for (size_t i = 0; i < count && !codec->failed; i++) {
		uint64_t addr = 0;
		int64_t size = 0;

		if (codec->out) {
			life = table_next(&lives->by_start, life);
			codec_extent(codec, &life->addr, &life->size);
		} else if (codec_extent(codec, &addr, &size) &&
			   codec_require(codec, !table_find(&lives->by_start, addr))) {
			life = lives_add(lives, addr, size);
		} else {
			return;
		}
		codec_life(codec, life);
	}
}

static void codec_open_op(struct codec *codec, struct open_op *op)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, op->serial);
	CODEC_UNSIGNED(codec, op->start_ns);
	CODEC_UNSIGNED(codec, op->name);
	CODEC_UNSIGNED(codec, op->stack);
	CODEC_UNSIGNED(codec, op->kind);
	CODEC_UNSIGNED(codec, op->accesses);
	CODEC_SIGNED(codec, op->launches);
	CODEC_SIGNED(codec, op->allocated);
	CODEC_SIGNED(codec, op->held);
	CODEC_SIGNED(codec, op->rise);
	codec_require(codec, op->kind < OP_KIND_COUNT);
	codec_end(codec, group);
}

static void codec_thread(struct codec *codec, struct op_thread *thread)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, thread->tid);
	CODEC_UNSIGNED(codec, thread->runs_aten);
	CODEC_EACH(codec, op, &thread->open) {
		codec_open_op(codec, op);
		codec_require(codec, thread->open.count <= MAX_OP_DEPTH);
	}
	CODEC_UNSIGNED(codec, thread->too_deep);
	CODEC_EACH(codec, held, &thread->held) {
		CODEC_UNSIGNED(codec, held->addr);
		CODEC_UNSIGNED(codec, held->serial);
	}
	CODEC_UNSIGNED(codec, thread->filled.addr);
	CODEC_UNSIGNED(codec, thread->filled.serial);
	CODEC_UNSIGNED(codec, thread->sides_read);
	CODEC_UNSIGNED(codec, thread->has_worked);
	codec_end(codec, group);
}

static void codec_watcher(struct codec *codec, struct watcher *watcher)
{
	struct codec_group group = codec_begin(codec);

	watcher->is_on = codec_unsigned(codec, watcher->is_on) != 0;
	CODEC_UNSIGNED(codec, watcher->runs_operators);
	CODEC_UNSIGNED(codec, watcher->blind_serial);
	CODEC_UNSIGNED(codec, watcher->failed_serial);
	CODEC_UNSIGNED(codec, watcher->calls);
	CODEC_SIGNED(codec, watcher->allocated);
	CODEC_SIGNED(codec, watcher->freed);
	CODEC_EACH(codec, thread, &watcher->threads) {
		codec_thread(codec, thread);
		codec_require(codec, watcher->threads.count <= MAX_OP_THREADS);
	}
	codec_lives(codec, &watcher->lives);
	CODEC_UNSIGNED(codec, watcher->place.serial);
	CODEC_UNSIGNED(codec, watcher->place.previous);
	CODEC_SIGNED(codec, watcher->place.unassigned);
	for (int side = 0; side < SIDE_COUNT; side++)
		CODEC_SIGNED(codec, watcher->place.level[side]);
	CODEC_UNSIGNED(codec, watcher->forked_serial);
	codec_end(codec, group);
}

/* Each after its process's id, and then a 0. */
static void codec_watchers(struct codec *codec, struct model *model)
{
	struct operators *operators = model->operators;
	uint32_t id;

	if (codec->out) {
		each_watcher(watcher, operators)
		{
			codec_unsigned(codec, watcher->process);
			codec_watcher(codec, watcher);
		}
		codec_unsigned(codec, 0);
	}
	while (!codec->out && (id = codec_unsigned(codec, 0)) &&
	       codec_require(codec, model_process(model, id) && !watcher_find(operators, id))) {
		codec_watcher(codec, watcher_of(operators, id));
		operators->watching += watcher_of(operators, id)->is_on;
	}
}

/* A piece is no group. Its mark rises, and its figures are mostly those of the one beside. */
static void codec_relief(struct codec *codec, struct relief *relief)
{
	struct codec_group group = codec_begin(codec);
	uint64_t mark = 0;

	CODEC_UNSIGNED(codec, relief->samples);
	CODEC_EACH(codec, piece, &relief->pieces) {
		mark = piece->mark = mark + codec_unsigned(codec, piece->mark - mark);
		piece->is_open = codec_unsigned(codec, piece->is_open) != 0;
		for (int mend = 0; mend < MEND_COUNT; mend++) {
			int64_t beside = mend ? piece->top[mend - 1] : 0;

			piece->top[mend] = beside + codec_signed(codec, piece->top[mend] - beside);
			CODEC_SIGNED(codec, piece->spared[mend]);
			relief->spared[mend] += codec->out ? 0 : piece->spared[mend];
		}
		relief->open += !codec->out && piece->is_open;
		codec_require(codec, true); /* which weighs what has been built */
	}
	codec_require(codec, relief->pieces.count);
	codec_end(codec, group);
}

static void codec_device(struct codec *codec, struct watched_device *watched)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, watched->device);
	CODEC_SIGNED(codec, watched->level);
	CODEC_SIGNED(codec, watched->run_peak);
	CODEC_UNSIGNED(codec, watched->has_doubts);
	CODEC_UNSIGNED(codec, watched->skyline.samples);
	CODEC_SIGNED(codec, watched->skyline.peak);
	CODEC_UNSIGNED(codec, watched->skyline.peak_ns);
	CODEC_EACH(codec, crest, &watched->skyline.crests) {
		CODEC_UNSIGNED(codec, crest->number);
		CODEC_SIGNED(codec, crest->level);
		codec_require(codec, watched->skyline.crests.count <= MAX_CRESTS);
	}
	codec_relief(codec, &watched->relief);
	codec_end(codec, group);
}

static void codec_waste_count(struct codec *codec, struct waste_count *count)
{
	struct codec_group group = codec_begin(codec);

	if (CODEC_SIGNED(codec, count->stretches)) {
		CODEC_SIGNED(codec, count->largest);
		CODEC_UNSIGNED(codec, count->weight);
		CODEC_UNSIGNED(codec, count->worst.life);
		CODEC_SIGNED(codec, count->worst.size);
		CODEC_UNSIGNED(codec, count->worst.calls);
		codec_touch(codec, &count->worst.from);
		codec_touch(codec, &count->worst.to);
	}
	codec_end(codec, group);
}

static void codec_site(struct codec *codec, const struct operators *operators, void *item)
{
	struct waste_site *site = item;

	CODEC_UNSIGNED(codec, site->stack);
	CODEC_UNSIGNED(codec, site->name);
	CODEC_UNSIGNED(codec, site->device);
	CODEC_UNSIGNED(codec, site->source);
	codec_relief(codec, &site->relief);
	for (int kind = 0; kind < WASTE_KIND_COUNT; kind++)
		codec_waste_count(codec, &site->kinds[kind]);
	codec_waste_count(codec, &site->lingering);
	codec_require(codec,
		      site->source < SOURCE_COUNT && watched_device(operators, site->device));
}

static void codec_stats(struct codec *codec, const struct operators *operators, void *item)
{
	struct op_stats *stats = item;

	CODEC_UNSIGNED(codec, stats->name);
	CODEC_UNSIGNED(codec, stats->kind);
	CODEC_SIGNED(codec, stats->calls);
	CODEC_SIGNED(codec, stats->launches);
	CODEC_UNSIGNED(codec, stats->total_ns);
	CODEC_UNSIGNED(codec, stats->longest_ns);
	CODEC_SIGNED(codec, stats->allocated);
	CODEC_SIGNED(codec, stats->rise);
	CODEC_SIGNED(codec, stats->workspace);
	CODEC_UNSIGNED(codec, stats->stack);
	codec_require(codec, stats->kind < OP_KIND_COUNT &&
				     operators->stats.count <= MAX_OP_NAMES + OP_KIND_COUNT);
}

static void codec_kernel(struct codec *codec, const struct operators *operators, void *item)
{
	struct kernel_stats *kernel = item;

	CODEC_UNSIGNED(codec, kernel->name);
	CODEC_UNSIGNED(codec, kernel->launcher);
	CODEC_SIGNED(codec, kernel->launches);
	CODEC_SIGNED(codec, kernel->runs);
	CODEC_UNSIGNED(codec, kernel->total_ns);
	CODEC_UNSIGNED(codec, kernel->longest_ns);
	CODEC_UNSIGNED(codec, kernel->stream_count);
	for (uint32_t i = 0; i < MIN(kernel->stream_count, MAX_STREAMS); i++)
		CODEC_UNSIGNED(codec, kernel->streams[i]);
	codec_require(codec, kernel->stream_count <= MAX_STREAMS + 1 &&
				     operators->kernels.count <= MAX_OP_NAMES + 1);
}

/* Each item is a group, which starts with its key. */
static void codec_table(struct codec *codec, const struct operators *operators, struct table *table,
			void (*codec_item)(struct codec *, const struct operators *, void *))
{
	size_t count = codec_count(codec, table->count);
	uint64_t *item = NULL;

	for (size_t i = 0; i < count && !codec->failed; i++) {
		struct codec_group group = codec_begin(codec);
		uint64_t key;

		item = codec->out ? table_next(table, item) : NULL;
		key = codec_unsigned(codec, item ? *item : 0);
		if (!item && !codec_require(codec, key && !table_find(table, key)))
			return;
		codec_item(codec, operators, item ? item : table_add(table, key, NULL));
		codec_end(codec, group);
	}
}

/* An entry is no group. */
static void codec_sequence(struct codec *codec, struct sequences *sequences,
			   struct sequence *sequence)
{
	struct codec_group group = codec_begin(codec);
	int64_t peak = 0;

	CODEC_UNSIGNED(codec, sequence->serial);
	CODEC_UNSIGNED(codec, sequence->pid);
	CODEC_SIGNED(codec, sequence->rank);
	CODEC_UNSIGNED(codec, sequence->step);
	CODEC_UNSIGNED(codec, sequence->side);
	CODEC_UNSIGNED(codec, sequence->has_gaps);
	CODEC_UNSIGNED(codec, sequence->is_in_use);
	CODEC_UNSIGNED(codec, sequence->start_ns);
	CODEC_UNSIGNED(codec, sequence->end_ns);
	CODEC_SIGNED(codec, sequence->start_level);
	CODEC_SIGNED(codec, sequence->dropped);
	CODEC_EACH(codec, entry, &sequence->entries) {
		CODEC_UNSIGNED(codec, entry->name);
		CODEC_UNSIGNED(codec, entry->stack);
		CODEC_UNSIGNED(codec, entry->allocated);
		CODEC_UNSIGNED(codec, entry->freed);
		peak = entry->peak = peak + codec_signed(codec, entry->peak - peak);
		sequences->entry_count += !codec->out;
		codec_require(codec, sequence->entries.count <= MAX_SEQUENCE_ENTRIES);
	}
	codec_require(codec, sequence->side < SIDE_COUNT);
	codec_end(codec, group);
}

void codec_operators(struct codec *codec, struct model *model)
{
	struct operators *operators;
	struct codec_group group;

	if (!codec_unsigned(codec, model->operators != NULL))
		return;
	group = codec_begin(codec);
	operators = operators_of(model);
	CODEC_UNSIGNED(codec, operators->serial);
	CODEC_UNSIGNED(codec, operators->was_watching);
	CODEC_UNSIGNED(codec, operators->has_gap);
	CODEC_EACH(codec, watched, &operators->devices) {
		codec_device(codec, watched);
		codec_require(codec, model_device(model, watched->device) &&
					     watched_device(operators, watched->device) == watched);
	}
	codec_watchers(codec, model);
	codec_table(codec, operators, &operators->stats, codec_stats);
	codec_table(codec, operators, &operators->kernels, codec_kernel);
	codec_table(codec, operators, &operators->sites, codec_site);
	CODEC_UNSIGNED(codec, operators->sites_after_thinning);
	CODEC_EACH(codec, life, &operators->freed) {
		codec_extent(codec, &life->addr, &life->size);
		codec_life(codec, life);
		codec_require(codec, operators->freed.count <= MAX_FREED_LIVES);
	}
	CODEC_SIGNED(codec, operators->freed_dropped);
	CODEC_EACH(codec, sequence, &operators->sequences.all)
		codec_sequence(codec, &operators->sequences, sequence);
	codec_end(codec, group);
}
