#include "model/curve.h"

#include "util/number.h"

static uint64_t bucket_of(uint64_t step, unsigned level)
{
	return step >> (2 * level);
}

static void widen(struct span *span, struct span by)
{
	span->low = MIN(span->low, by.low);
	span->high = MAX(span->high, by.high);
}

void curve_advance(struct curve *curve, uint64_t step)
{
	struct span line = { curve->value, curve->value };

	for (unsigned level = 0; level < CURVE_LEVELS; level++) {
		uint64_t from = bucket_of(curve->step, level), to = bucket_of(step, level);

		widen(&curve->levels[level][from % CURVE_BUCKETS], curve->open);
		for (uint64_t i = 0; i < MIN(to - from, CURVE_BUCKETS); i++)
			curve->levels[level][(to - i) % CURVE_BUCKETS] = line;
	}
	curve->step = step;
	curve->open = line;
}

struct span curve_between(const struct curve *curve, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t first = from_ns / CURVE_STEP_NS;
	uint64_t last = to_ns > from_ns ? (to_ns - 1) / CURVE_STEP_NS : first;
	unsigned level = 0;
	struct span result;

	if (!curve)
		return (struct span){ 0 };
	if (first > curve->step)
		return (struct span){ curve->value, curve->value };
	while (level + 1 < CURVE_LEVELS &&
	       bucket_of(curve->step, level) - bucket_of(first, level) >= CURVE_BUCKETS)
		level++;
	result = curve->levels[level][bucket_of(first, level) % CURVE_BUCKETS];
	for (uint64_t i = bucket_of(first, level) + 1, n = 1;
	     i <= bucket_of(MIN(last, curve->step), level) && n < CURVE_BUCKETS; i++, n++)
		widen(&result, curve->levels[level][i % CURVE_BUCKETS]);
	if (last >= curve->step)
		widen(&result, curve->open);
	return result;
}

unsigned curve_buckets_used(const struct curve *curve, unsigned level)
{
	return MIN(bucket_of(curve->step, level) + 1, CURVE_BUCKETS);
}
