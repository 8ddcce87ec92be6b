/* How fast leaks fill a device, in figures and in words. */
#include <stdio.h>

#include "analysis/leaks.h"
#include "analysis/ledger.h"
#include "model/names.h"

#define YEAR_NS (INT64_C(365) * 24 * 3600 * (int64_t)SECOND)

/* A job is full when its next peak does not fit, and a pool uses up its cache first. */
static int64_t room_left(const struct model *model, const struct moment *moment, unsigned device,
			 uint64_t lately_ns, bool is_in_pool)
{
	const struct curve *used = device_curve(model_device(model, device), SERIES_USED);
	int64_t high = curve_between(used, moment->time_ns - MIN(lately_ns, moment->time_ns),
				     moment->time_ns)
			       .high;
	struct ledger ledger;

	ledger_compute(&ledger, model, moment, (struct scope){ (int)device });
	ledger_free(&ledger);
	if (ledger.free == UNKNOWN)
		return UNKNOWN;
	if (!is_in_pool)
		return ledger.free;
	return MAX(ledger.free + ledger.pools.reserved - MAX(high, ledger.pools.used), 0);
}

int64_t leaks_full_in_ns(const struct leaks *leaks, const struct model *model,
			 const struct moment *moment, unsigned device)
{
	uint64_t span_ns = 0;
	double bytes_per_s = 0;
	bool is_in_pool = false;
	int64_t room;

	vec_each(leak, &leaks->all) {
		if (leak->holder.key.device != device || leak->has_ended ||
		    source_info(leak->holder.key.source)->nested)
			continue;
		bytes_per_s += leak->bytes_per_s;
		span_ns = MAX(span_ns, leak->until_ns - leak->since_ns);
		is_in_pool |= source_is_pool(leak->holder.key.source);
	}
	if (bytes_per_s <= 0)
		return UNKNOWN;
	room = room_left(model, moment, device, span_ns / 4, is_in_pool);
	if (room == UNKNOWN)
		return UNKNOWN;
	return (int64_t)CLAMP((double)room / bytes_per_s * SECOND, 0, (double)(100 * YEAR_NS));
}

struct figure leak_rate(const struct leak *leak)
{
	static const struct {
		const char *name;
		int seconds;
	} units[] = { { "s", 1 }, { "min", 60 }, { "h", 3600 } };
	struct figure rate;
	size_t unit = 0;

	while (unit + 1 < ARRAY_LEN(units) && leak->bytes_per_s * units[unit].seconds < KIB)
		unit++;
	snprintf(rate.text, sizeof(rate.text), "%.24s/%.4s",
		 format_change(leak->steps ? leak->bytes_per_step
					   : (int64_t)(leak->bytes_per_s * units[unit].seconds))
			 .text,
		 leak->steps ? "step" : units[unit].name);
	return rate;
}

struct figure leak_forecast(int64_t full_in_ns)
{
	struct figure text = { "full any moment" };

	if (full_in_ns >= YEAR_NS)
		return (struct figure){ "not full for a year" };
	if (full_in_ns >= 100 * (int64_t)SECOND)
		snprintf(text.text, sizeof(text.text), "full in ~%.20s",
			 format_duration(full_in_ns).text);
	else if (full_in_ns >= (int64_t)SECOND)
		snprintf(text.text, sizeof(text.text), "full in ~%.0f s",
			 (double)full_in_ns / SECOND);
	return text;
}
