#include "model/trend_climb.h"

#include "ipc/clock.h"
#include "util/number.h"

#define BURST_NS (10 * MILLISECOND)

static void pace_work(struct pace *pace, uint64_t time_ns, bool is_new_turn)
{
	pace->worked_ns = time_ns;
	pace->turn += is_new_turn;
	pace->frees_since = pace->owed_bytes = 0;
	pace->recycled_ns = pace->freed_ns;
}

void pace_begin_step(struct pace *pace, uint32_t step, uint64_t time_ns)
{
	pace_work(pace, time_ns, true);
	pace->step = MAX(pace->step, step);
}

static uint32_t count_of(struct level level)
{
	return CLAMP(level.blocks, 0, INT32_MAX);
}

size_t stairs_settle(struct stair *stairs, size_t count, struct climb_past *past,
		     struct level level)
{
	const struct stair *top = count ? &stairs[count - 1] : NULL;
	size_t kept = count;

	if (!top || top->bytes <= level.bytes)
		return count;
	while (kept && stairs[kept - 1].bytes > level.bytes)
		kept--;
	past->returned_bytes = MAX(past->returned_bytes, past->highest - level.bytes);
	past->returned_turns = MAX(past->returned_turns, top->turn - stairs[kept].turn);
	if (!past->drain_falls++)
		past->drain_since_ns = past->changed_ns;
	past->drain_until_ns = past->changed_ns;
	past->drain_bytes += top->bytes - level.bytes;
	if (level.bytes <= (kept ? stairs[kept - 1].bytes : 0))
		return kept;
	stairs[kept].bytes = level.bytes;
	stairs[kept].blocks = count_of(level);
	return kept + 1;
}

/* Gaps come to grow with the root of their age, so both a long rise and its end can be seen. */
static void thin(struct climb *climb, uint64_t time_ns)
{
	struct stair *stairs = climb->stairs.items;
	double least_square = 0, its_age = 0;
	size_t chosen = 0;

	for (size_t i = climb->stairs.count - 2; i > 0; i--) {
		double gap = (double)(stairs[i + 1].time_ns - stairs[i - 1].time_ns);
		double age = (double)(time_ns - stairs[i - 1].time_ns) + 1;

		if (!chosen || gap * gap * its_age < least_square * age) {
			chosen = i;
			least_square = gap * gap;
			its_age = age;
		}
	}
	stairs[chosen + 1].is_ramp = true;
	vec_remove(&climb->stairs, chosen);
}

static void rise(struct climb *climb, const struct pace *pace, struct level level, uint64_t time_ns)
{
	if (climb->stairs.count == MAX_STAIRS)
		thin(climb, time_ns);
	*vec_add(&climb->stairs) =
		(struct stair){ time_ns, pace->turn, level.bytes, pace->step, count_of(level) };
	climb->past.highest = MAX(climb->past.highest, level.bytes);
	climb->past.drain_since_ns = climb->past.drain_until_ns = 0;
	climb->past.drain_falls = climb->past.drain_bytes = 0;
}

void climb_follow(struct climb *climb, struct pace *pace, struct level before, struct level after,
		  uint64_t time_ns)
{
	/* A rise without a block is a pool's segment on its way out. */
	bool rises = after.bytes > before.bytes && after.blocks > before.blocks;

	if (after.blocks > before.blocks) {
		/* The hundreds of pieces of one expandable segment are no hundreds of turns. */
		pace_work(pace, time_ns,
			  climb->turn != pace->turn || pace->frees_since ||
				  time_ns / BURST_NS != pace->worked_ns / BURST_NS);
	} else if (after.blocks < before.blocks) {
		pace->frees_since++;
		pace->freed_ns = time_ns;
	}
	if (after.bytes == before.bytes)
		return;
	if (rises || climb->turn != pace->turn)
		climb->stairs.count = stairs_settle(climb->stairs.items, climb->stairs.count,
						    &climb->past, before);
	if (rises)
		rise(climb, pace, after, time_ns);
	climb->turn = pace->turn;
	climb->past.changed_ns = time_ns;
}
