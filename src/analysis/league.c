#include "analysis/league.h"

#include "analysis/leaks.h"

#define MIN_COMPARED 3
#define URGENT_NS (INT64_C(24) * 3600 * (int64_t)SECOND)

enum trouble {
	TROUBLE_OOM,
	TROUBLE_LEAK,
	TROUBLE_NONE
};

void league_add(struct league *league, const struct digest *digest, size_t node, uint64_t offset_ns)
{
	vec_each(stance, &digest->stances) {
		struct placing *placing = vec_add(&league->all);

		*placing = (struct placing){ stance, node, offset_ns, -1,
					     digest->when.kind == WHEN_PEAK };
		if (stance->capacity > 0 && stance->taken != UNKNOWN)
			placing->full_percent = (int)CLAMP(
				(double)stance->taken * 100 / (double)stance->capacity, 0, 100);
		league->ranks += stance->is_main;
	}
}

static bool is_host(const struct placing *placing)
{
	return placing->stance->device == DEVICE_HOST;
}

/* A host's peak is that of its tensors, and RSS, which is polled, has yet to show them then. */
static void find_bytes(struct league *league)
{
	bool has_tensors = false;

	vec_each(placing, &league->all)
		has_tensors |= is_host(placing) && placing->stance->used > 0;
	vec_each(placing, &league->all)
		placing->bytes = is_host(placing) && placing->is_at_peak && has_tensors
					 ? placing->stance->used
					 : MAX(placing->stance->held, 0);
}

/* A host is mostly other people's, so there a rank's own bytes count. */
static void find_loads(struct league *league)
{
	bool knows_shares = true;

	vec_each(placing, &league->all)
		knows_shares &= is_host(placing) || placing->stance->has_ended ||
				placing->full_percent >= 0;
	vec_each(placing, &league->all) {
		const struct stance *stance = placing->stance;

		if (!knows_shares || is_host(placing))
			placing->load = (double)placing->bytes;
		else if (placing->full_percent >= 0)
			placing->load = (double)stance->taken / (double)stance->capacity;
	}
}

static int compare_figures(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void compare_with_median(struct league *league)
{
	VEC(int64_t) figures = { 0 };

	league->is_of_hosts = true;
	vec_each(placing, &league->all)
		league->is_of_hosts &= is_host(placing);
	vec_each(placing, &league->all) {
		placing->is_compared = placing->stance->is_main && placing->bytes > 0 &&
				       is_host(placing) == league->is_of_hosts;
		if (placing->is_compared)
			*vec_add(&figures) = placing->bytes;
	}
	vec_sort(&figures, compare_figures);
	league->median = 0;
	if (figures.count >= MIN_COMPARED)
		league->median = figures.items[(figures.count - 1) / 2] +
				 (figures.items[figures.count / 2] -
				  figures.items[(figures.count - 1) / 2]) /
					 2;
	vec_free(&figures);
	vec_each(placing, &league->all) {
		double percent;

		placing->is_compared &= league->median > 0;
		if (!placing->is_compared)
			continue;
		percent = (double)(placing->bytes - league->median) * 100 / (double)league->median;
		placing->over_median_percent = (int)MIN(percent + (percent < 0 ? -0.5 : 0.5), 9999);
	}
}

static enum trouble trouble_of(const struct stance *stance)
{
	if (stance->failed_ooms)
		return TROUBLE_OOM;
	return stance->leak_bytes_per_s && stance->full_in_ns < URGENT_NS ? TROUBLE_LEAK
									  : TROUBLE_NONE;
}

/* Of several OOMs the first is the cause, more often than not. */
static int compare_troubles(const struct placing *a, const struct placing *b)
{
	const struct stance *x = a->stance, *y = b->stance;
	int order = COMPARE(trouble_of(x), trouble_of(y));

	if (order || trouble_of(x) == TROUBLE_NONE)
		return order;
	if (trouble_of(x) == TROUBLE_OOM)
		return COMPARE(a->offset_ns + x->first_oom_ns, b->offset_ns + y->first_oom_ns);
	order = COMPARE((uint64_t)x->full_in_ns, (uint64_t)y->full_in_ns); /* UNKNOWN comes last */
	return order ? order : COMPARE(y->leak_bytes_per_s, x->leak_bytes_per_s);
}

static int compare_placings(const void *left, const void *right)
{
	const struct placing *a = left, *b = right;
	const struct stance *x = a->stance, *y = b->stance;
	int order = compare_troubles(a, b);

	order = order ? order : COMPARE(x->has_ended, y->has_ended);
	order = order ? order : COMPARE(is_host(a), is_host(b));
	order = order ? order : COMPARE(b->load, a->load);
	order = order ? order : COMPARE(y->held, x->held);
	order = order ? order : COMPARE((uint32_t)x->rank, (uint32_t)y->rank);
	order = order ? order : COMPARE(a->node, b->node);
	return order ? order : COMPARE(x, y);
}

void league_order(struct league *league)
{
	find_bytes(league);
	find_loads(league);
	compare_with_median(league);
	vec_sort(&league->all, compare_placings);
}

static bool is_outlier(const struct placing *placing)
{
	return placing->is_compared && placing->over_median_percent >= OUTLIER_PERCENT_OF_RANKS;
}

bool placing_stands_out(const struct placing *placing)
{
	return placing->stance->failed_ooms || placing->stance->leak_bytes_per_s ||
	       is_outlier(placing);
}

static struct buf *next_part(struct buf *out, size_t start)
{
	if (out->len > start)
		buf_puts(out, ", ");
	return out;
}

void placing_put_note(struct buf *out, const struct placing *placing)
{
	const struct stance *stance = placing->stance;
	struct figure first = format_instant(placing->offset_ns + stance->first_oom_ns);
	size_t start = out->len;

	if (stance->failed_ooms == 1)
		buf_printf(out, "OOM at %s", first.text);
	else if (stance->failed_ooms)
		buf_printf(out, "%u OOMs from %s", stance->failed_ooms, first.text);
	if (stance->leak_bytes_per_s)
		buf_printf(next_part(out, start), "LEAK? %s", stance->leak_rate.text);
	if (stance->leak_bytes_per_s && stance->full_in_ns != UNKNOWN)
		buf_puts(next_part(out, start), leak_forecast(stance->full_in_ns).text);
	if (is_outlier(placing))
		buf_printf(next_part(out, start), "%d%% over median", placing->over_median_percent);
	if (stance->cured_ooms)
		buf_printf(next_part(out, start), "%u retried", stance->cured_ooms);
	if (stance->is_approximate)
		buf_puts(next_part(out, start), "lost events");
	if (stance->has_ended)
		buf_puts(next_part(out, start), "ended");
}
