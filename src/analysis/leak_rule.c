#include "analysis/leak_rule.h"

#include "util/number.h"
#include "util/sort.h"

#define MIN_RISES 8 /* unless there is one in every step; fewer can be even by chance */
#define MIN_SPAN_NS (250 * MILLISECOND)
#define LOOP_IDLE_NS (30 * SECOND)
#define FILL_IDLE_NS (500 * MILLISECOND)
#define MAX_TRIES 64
#define FAMILIAR_LENGTH 8 /* times the longest rise that was given back */
#define FAMILIAR_SIZE 16

/*
 * What steadiness is measured against. Turns do not pass while a process is stalled or has no
 * requests, but they say nothing about one whose only activity is the rise itself.
 */
enum clock {
	BY_STEP,
	BY_TURN,
	BY_TIME,
};

/* Where a stair stands on the clock. */
struct point {
	uint64_t at;
	const struct stair *stair;
};

struct trial {
	const struct flight *flights;
	size_t count;
	const struct pace *pace;
	enum clock clock;
	uint64_t end;
	VEC(struct point) points; /* rising, and none after the end */
};

static uint64_t position(const struct stair *stair, enum clock clock)
{
	return clock == BY_STEP ? stair->step : clock == BY_TURN ? stair->turn : stair->time_ns;
}

struct height {
	double bytes, blocks;
};

static struct height flight_height(const struct flight *flight, enum clock clock, uint64_t at)
{
	const struct stair *next = flight->stairs, *end = next + flight->ascent->stair_count, *last;
	double part = 0;

	while (next < end && position(next, clock) <= at)
		next++;
	if (next == flight->stairs)
		return (struct height){ 0 };
	last = next - 1;
	if (next < end && next->is_ramp)
		part = (double)(at - position(last, clock)) /
		       (double)(position(next, clock) - position(last, clock));
	else
		next = last;
	return (struct height){
		(double)last->bytes + part * ((double)next->bytes - (double)last->bytes),
		last->blocks + part * ((double)next->blocks - last->blocks),
	};
}

static struct height height_by(const struct trial *trial, enum clock clock, uint64_t at)
{
	struct height sum = { 0 };

	for (size_t i = 0; i < trial->count; i++) {
		struct height height = flight_height(&trial->flights[i], clock, at);

		sum.bytes += height.bytes;
		sum.blocks += height.blocks;
	}
	return sum;
}

static double gain(const struct trial *trial, uint64_t from, uint64_t to)
{
	return height_by(trial, trial->clock, to).bytes -
	       height_by(trial, trial->clock, from).bytes;
}

static double slope(const struct trial *trial, uint64_t from, uint64_t to)
{
	return to > from ? gain(trial, from, to) / (double)(to - from) : 0;
}

/* So many eighths of the way. */
static uint64_t part_way(uint64_t from, uint64_t to, unsigned eighths)
{
	return from + (to - from) / 8 * eighths + (to - from) % 8 * eighths / 8;
}

static struct sort_keys place_of(const void *item, void *context)
{
	const struct point *point = item;

	(void)context;
	return (struct sort_keys){ { point->at, ~point->stair->turn, (uintptr_t)point->stair } };
}

static void set_clock(struct trial *trial, enum clock clock, uint64_t end)
{
	size_t kept = 0;

	trial->clock = clock;
	trial->end = end;
	trial->points.count = 0;
	for (const struct flight *flight = trial->flights; flight < trial->flights + trial->count;
	     flight++)
		for (uint32_t i = 0; i < flight->ascent->stair_count; i++)
			if (position(&flight->stairs[i], clock) <= end)
				*vec_add(&trial->points) =
					(struct point){ position(&flight->stairs[i], clock),
							&flight->stairs[i] };
	vec_sort_by_keys(&trial->points, place_of);
	vec_each(point, &trial->points)
		if (!kept || point->at != trial->points.items[kept - 1].at)
			trial->points.items[kept++] = *point;
	trial->points.count = kept;
}

/* The last quarter may be steeper than the rest, since it has the blocks that are still in use. */
static bool is_even(const struct trial *trial, uint64_t start)
{
	double quarters[4], low, high;

	for (unsigned i = 0; i < 4; i++)
		quarters[i] = slope(trial, part_way(start, trial->end, 2 * i),
				    part_way(start, trial->end, 2 * i + 2));
	low = MIN(MIN(quarters[0], quarters[1]), quarters[2]);
	high = MAX(MAX(quarters[0], quarters[1]), quarters[2]);
	return low > 0 && high <= 3 * low &&
	       quarters[3] >= 0.5 * (quarters[0] + quarters[1] + quarters[2]) / 3 &&
	       quarters[2] + quarters[3] >= 0.6 * (quarters[0] + quarters[1]);
}

/* Any short stretch of a curve that is levelling off looks straight. */
static bool is_only_a_tail(const struct trial *trial, const struct point *point)
{
	const struct point *first = trial->points.items, *last = first + trial->points.count - 1;
	uint64_t start = point->at, length = trial->end - start, earlier = start - first->at;
	uint64_t half = MIN(earlier, length) / 2;
	double steeper = 1.3 * slope(trial, start, trial->end);

	/* What came before was a start-up, however many turns it took. */
	if (point->stair->time_ns < part_way(first->stair->time_ns, last->stair->time_ns, 1))
		return false;
	if (earlier > length &&
	    point->stair->time_ns > part_way(first->stair->time_ns, last->stair->time_ns, 4) &&
	    gain(trial, start, trial->end) < height_by(trial, trial->clock, trial->end).bytes / 5)
		return true;
	return half >= length / 8 && slope(trial, start - half, start) > steeper &&
	       slope(trial, start - 2 * half, start - half) > steeper;
}

/* The first point of the longest steady stretch that reaches the end, or NULL. */
static const struct point *find_start(const struct trial *trial)
{
	size_t count = trial->points.count;

	for (size_t i = 0; i + MIN_STEPS < count; i += 1 + MIN(i / 4, count / MAX_TRIES)) {
		const struct point *start = &trial->points.items[i];

		if (count - i < MIN_RISES &&
		    (trial->clock != BY_STEP || trial->end - start->at >= count - i))
			break;
		if (is_even(trial, start->at))
			return is_only_a_tail(trial, start) ? NULL : start;
	}
	return NULL;
}

/* From stair to stair, so that a leak of whole blocks comes out exact, and clear of both ends. */
static void measure_rate(struct rise *rise, const struct trial *trial, const struct point *start)
{
	const struct point *from = start, *to = &trial->points.items[trial->points.count - 1];
	double bytes;

	while (from + 3 < to && from->at < part_way(start->at, trial->end, 1))
		from++;
	while (from + 2 < to && to->at > part_way(start->at, trial->end, 7))
		to--;
	bytes = gain(trial, from->at, to->at);
	rise->bytes_per_step = bytes / (double)(to->at - from->at);
	rise->bytes_per_s = bytes * SECOND /
			    (double)MAX(to->stair->time_ns - from->stair->time_ns, MICROSECOND);
}

/* Less the blocks that are merely in use. */
static double lasting_gain(const struct trial *trial, uint64_t start)
{
	uint64_t late = part_way(start, trial->end, 7);
	double early = gain(trial, start, late);

	return early + MIN(gain(trial, late, trial->end), early / 5);
}

static void measure(struct rise *rise, const struct trial *trial, const struct point *start)
{
	enum clock clock = trial->clock;
	double gained = lasting_gain(trial, start->at), most = 0, returned_bytes = 0;
	uint64_t returned_turns = 0;

	*rise = (struct rise){ start->stair->time_ns,
			       trial->points.items[trial->points.count - 1].stair->time_ns,
			       clock == BY_STEP ? trial->end - start->at : 0,
			       (int64_t)CLAMP(gained, 0, 0x1p61) };
	measure_rate(rise, trial, start);
	for (size_t i = 0; i < trial->count; i++) {
		const struct flight *flight = &trial->flights[i];
		double own = flight_height(flight, clock, trial->end).bytes -
			     flight_height(flight, clock, start->at).bytes;

		if (own > most) {
			most = own;
			rise->steepest = i;
		}
		returned_bytes += (double)flight->ascent->past.returned_bytes;
		returned_turns = MAX(returned_turns, flight->ascent->past.returned_turns);
	}
	rise->is_in_loop = trial->pace->recycled_ns > part_way(rise->since_ns, rise->until_ns, 4);
	rise->is_regrown = height_by(trial, clock, part_way(start->at, trial->end, 6)).blocks <
			   height_by(trial, clock, part_way(start->at, trial->end, 1)).blocks + 2;
	rise->is_familiar =
		(trial->pace->turn - start->stair->turn) / FAMILIAR_LENGTH < returned_turns &&
		gained < FAMILIAR_SIZE * returned_bytes;
}

static bool rises_by(struct rise *rise, struct trial *trial, enum clock clock, uint64_t end)
{
	const struct point *start;

	set_clock(trial, clock, end);
	start = find_start(trial);
	if (!start)
		return false;
	measure(rise, trial, start);
	/* Blocks that are replaced in every round drift in size, with the batch and with rounding.
	 */
	if (rise->is_regrown &&
	    (double)rise->gained < height_by(trial, clock, part_way(start->at, end, 1)).bytes)
		return false;
	/* Without steps, unless they are too long or too few to go by. */
	return clock == BY_STEP || !trial->pace->step ||
	       (trial->pace->step - start->stair->step <= MIN_STEPS &&
		rise->until_ns - rise->since_ns >= LONG_STEP_NS);
}

/* Two bursts with a wait between them are even by turns. */
static bool is_spread_out(const struct trial *trial, const struct rise *rise)
{
	return height_by(trial, BY_TIME, part_way(rise->since_ns, rise->until_ns, 7)).bytes -
		       height_by(trial, BY_TIME, part_way(rise->since_ns, rise->until_ns, 1))
			       .bytes >=
	       (double)rise->gained / 8;
}

static bool rises_without_steps(struct rise *rise, struct trial *trial, uint64_t now_ns)
{
	const struct pace *pace = trial->pace;
	uint64_t idle_ns = now_ns - MIN(now_ns, pace->worked_ns);

	if (rises_by(rise, trial, BY_TURN, pace->turn) && rise->is_in_loop)
		return is_spread_out(trial, rise) &&
		       idle_ns <= MAX(rise->until_ns - rise->since_ns, LOOP_IDLE_NS);
	return rises_by(rise, trial, BY_TIME, pace->worked_ns) && !rise->is_in_loop &&
	       idle_ns <= (rise->until_ns - rise->since_ns) / 4 + FILL_IDLE_NS;
}

bool rise_find(struct rise *rise, const struct flight *flights, size_t count, uint64_t now_ns)
{
	struct trial trial = { flights, count, &flights->ascent->pace };
	size_t stairs = 0;
	bool found;

	for (size_t i = 0; i < count; i++)
		stairs += flights[i].ascent->stair_count;
	if (stairs <= MIN_STEPS)
		return false;
	/* The step under way has not seen its low yet. */
	found = (trial.pace->step && rises_by(rise, &trial, BY_STEP, trial.pace->step - 1)) ||
		(rises_without_steps(rise, &trial, now_ns) &&
		 rise->until_ns - rise->since_ns >= MIN_SPAN_NS);
	vec_free(&trial.points);
	return found;
}
