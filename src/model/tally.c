#include "model/tally.h"

#include "util/number.h"

#define GROWTH_STEPS 3
#define MIN_INDEX_SLOTS 64

static void make_index(struct tallies *tallies, size_t slot_count)
{
	tallies->index.count = 0;
	vec_resize(&tallies->index, slot_count);
	for (uint32_t id = 0; id < tallies->all.count; id++)
		*tallies_slot(tallies, &tallies->all.items[id].key) = id + 1;
}

struct tally *tallies_add(struct tallies *tallies, const struct tally_key *key)
{
	struct tally *tally;

	if (tallies->all.count >= tallies->index.count / 4)
		make_index(tallies, MAX(tallies->index.count * 2, MIN_INDEX_SLOTS));
	tally = vec_add(&tallies->all);
	tally->key = *key;
	*tallies_slot(tallies, key) = tallies->all.count;
	return tally;
}

void tallies_begin_again(struct tallies *tallies)
{
	*tallies = (struct tallies){ .all = tallies->all, .index = tallies->index };
	tallies->all.count = 0;
	make_index(tallies, tallies->index.count);
}

void tallies_shrink(struct tallies *tallies)
{
	size_t slot_count = MIN_INDEX_SLOTS;

	if (tallies->all.count >= tallies->all.room / 4)
		return;
	tallies->all.room = tallies->all.count;
	tallies->all.items = xrealloc(tallies->all.items, tallies->all.room, sizeof(struct tally));
	while (slot_count / 4 <= tallies->all.count)
		slot_count *= 2;
	vec_free(&tallies->index);
	make_index(tallies, slot_count);
}

void tallies_touch(struct tallies *tallies, uint32_t id)
{
	struct tally *all = tallies->all.items, *tally = &all[id];

	tally->changed_epoch = tallies->epoch;
	if (tallies->newest == id + 1)
		return;
	if (tally->newer)
		all[tally->newer - 1].older = tally->older;
	if (tally->older)
		all[tally->older - 1].newer = tally->newer;
	tally->newer = 0;
	tally->older = tallies->newest;
	if (tallies->newest)
		all[tallies->newest - 1].newer = id + 1;
	tallies->newest = id + 1;
}

void trend_advance(struct trend *trend, uint64_t step, int64_t bytes)
{
	for (uint64_t i = 0; step > trend->step && i < MIN(step - trend->step, TREND_STEPS); i++)
		trend->low[(step - i) % TREND_STEPS] = trend->high[(step - i) % TREND_STEPS] =
			bytes;
	trend->step = MAX(step, trend->step);
}

static int64_t trend_bytes(const struct tally *tally)
{
	return tally->value.bytes - tally->value.part;
}

void tallies_set_gauge(struct tallies *tallies, struct tally *tally, struct tally_value value)
{
	tallies_note_change(tallies, tally);
	tallies->changes += !tally_is_polled(&tally->key) || value.blocks != tally->value.blocks;
	tally->value = value;
}

void tallies_copy(struct tallies *tallies, struct tally_copy *copy)
{
	const struct tally *all = tallies->all.items;

	vec_resize(&copy->values, tallies->all.count);
	for (uint32_t at = tallies->newest; at && all[at - 1].changed_epoch >= copy->epoch;
	     at = all[at - 1].older)
		copy->values.items[at - 1] = all[at - 1].value;
	copy->epoch = ++tallies->epoch;
}

void tallies_free(struct tallies *tallies)
{
	vec_each(tally, &tallies->all)
		vec_free(&tally->climb.stairs);
	vec_free(&tallies->all);
	vec_free(&tallies->index);
}

int64_t tally_trend(const struct tally *tally, uint64_t time_ns, float highs[TREND_STEPS])
{
	struct trend trend;
	uint64_t last;
	int moves = 0;

	/* Most tallies of a large job have long been still. */
	if (time_ns / TREND_STEP_NS >= tally->trend.step + TREND_STEPS) {
		for (int i = 0; i < TREND_STEPS; i++)
			highs[i] = (float)trend_bytes(tally);
		return 0;
	}
	trend = tally->trend;
	trend_advance(&trend, time_ns / TREND_STEP_NS, trend_bytes(tally));
	for (int i = 0; i < TREND_STEPS; i++)
		highs[i] = (float)trend.high[(trend.step + 1 + i) % TREND_STEPS];
	/* The step under way has seen neither its high nor its low yet. */
	highs[TREND_STEPS - 1] = MAX(highs[TREND_STEPS - 1], highs[TREND_STEPS - 2]);
	last = trend.step + TREND_STEPS - 1;
	for (uint64_t step = last - GROWTH_STEPS; step < last; step++)
		moves += trend.low[step % TREND_STEPS] != trend.low[(step + 1) % TREND_STEPS];
	/* A single jump, such as loading weights, is no rate, and nor is a rise that is over. */
	if (moves < 2 || trend_bytes(tally) == trend.low[last % TREND_STEPS])
		return 0;
	return (trend.low[last % TREND_STEPS] - trend.low[(last - GROWTH_STEPS) % TREND_STEPS]) /
	       (int64_t)(GROWTH_STEPS * TREND_STEP_NS / SECOND);
}
