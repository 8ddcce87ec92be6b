#include "collector/coverage.h"

#include <string.h>

#include "util/buf.h"
#include "util/number.h"

static bool lists_device(const struct coverage *coverage, unsigned device)
{
	return device / 8 < sizeof(coverage->devices) &&
	       coverage->devices[device / 8] >> device % 8 & 1;
}

void coverage_add_device(struct coverage *coverage, unsigned device)
{
	coverage->device_count += !lists_device(coverage, device);
	coverage->devices[device / 8] |= 1 << device % 8;
}

bool coverage_has_device(const struct coverage *coverage, unsigned device)
{
	return !coverage->device_count || lists_device(coverage, device);
}

bool coverage_add_steps(struct coverage *coverage, struct step_range range)
{
	struct step_range *steps = coverage->steps;
	size_t from = 0, to;

	while (from < coverage->range_count && steps[from].last + 1 < range.first)
		from++;
	for (to = from; to < coverage->range_count && steps[to].first <= range.last + 1; to++)
		range = (struct step_range){ MIN(range.first, steps[to].first),
					     MAX(range.last, steps[to].last) };
	if (to == from && coverage->range_count == MAX_STEP_RANGES)
		return false;
	memmove(steps + from + 1, steps + to, (coverage->range_count - to) * sizeof(*steps));
	steps[from] = range;
	coverage->range_count += 1 - (to - from);
	return true;
}

bool coverage_has_step_up_to(const struct coverage *coverage, uint32_t last)
{
	for (size_t i = 0; i < coverage->range_count; i++)
		if (coverage->steps[i].last >= 1 && coverage->steps[i].first <= last)
			return true;
	return false;
}

char *coverage_devices_variable(const struct coverage *coverage)
{
	struct buf text = { 0 };
	char separator = '=';

	buf_puts(&text, ENV_DEVICES);
	for (unsigned device = 0; device < sizeof(coverage->devices) * 8; device++) {
		if (lists_device(coverage, device)) {
			buf_printf(&text, "%c%u", separator, device);
			separator = ',';
		}
	}
	return buf_text(&text);
}

char *coverage_steps_variable(const struct coverage *coverage)
{
	struct buf text = { 0 };

	buf_puts(&text, ENV_STEPS);
	for (size_t i = 0; i < coverage->range_count; i++)
		buf_printf(&text, "%c%u-%u", i ? ',' : '=', coverage->steps[i].first,
			   coverage->steps[i].last);
	return buf_text(&text);
}
