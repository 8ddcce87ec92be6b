#include "collector/scope.h"

#include <string.h>

#include "util/buf.h"
#include "util/number.h"

static bool lists_device(const struct scope *scope, unsigned device)
{
	return device / 8 < sizeof(scope->devices) && scope->devices[device / 8] >> device % 8 & 1;
}

void scope_add_device(struct scope *scope, unsigned device)
{
	scope->device_count += !lists_device(scope, device);
	scope->devices[device / 8] |= 1 << device % 8;
}

bool scope_has_device(const struct scope *scope, unsigned device)
{
	return !scope->device_count || lists_device(scope, device);
}

bool scope_add_steps(struct scope *scope, struct step_range range)
{
	struct step_range *steps = scope->steps;
	size_t from = 0, to;

	while (from < scope->range_count && steps[from].last + 1 < range.first)
		from++;
	for (to = from; to < scope->range_count && steps[to].first <= range.last + 1; to++)
		range = (struct step_range){ MIN(range.first, steps[to].first),
					     MAX(range.last, steps[to].last) };
	if (to == from && scope->range_count == MAX_STEP_RANGES)
		return false;
	memmove(steps + from + 1, steps + to, (scope->range_count - to) * sizeof(*steps));
	steps[from] = range;
	scope->range_count += 1 - (to - from);
	return true;
}

char *scope_devices_variable(const struct scope *scope)
{
	struct buf text = { 0 };
	char separator = '=';

	buf_puts(&text, ENV_DEVICES);
	for (unsigned device = 0; device < sizeof(scope->devices) * 8; device++) {
		if (lists_device(scope, device)) {
			buf_printf(&text, "%c%u", separator, device);
			separator = ',';
		}
	}
	return buf_text(&text);
}

char *scope_steps_variable(const struct scope *scope)
{
	struct buf text = { 0 };

	buf_puts(&text, ENV_STEPS);
	for (size_t i = 0; i < scope->range_count; i++)
		buf_printf(&text, "%c%u-%u", i ? ',' : '=', scope->steps[i].first,
			   scope->steps[i].last);
	return buf_text(&text);
}
