#include "analysis/cause_words.h"

#include "model/names.h"

#define MODULES_NAMED 3
#define STRANGERS_NAMED 3
#define COMMAND_COLUMNS 60

#define BYTES(bytes) format_bytes(bytes).text

static const char *pool_title(const struct facts *facts)
{
	return source_info(facts->standing->pool)->title;
}

static const char *place_title(const struct facts *facts)
{
	return facts->framework == FRAMEWORK_HOST ? "host" : "device";
}

static const char *at_least(const struct facts *facts)
{
	return facts->is_lower_bound ? "at least " : "";
}

static double percent(const struct facts *facts, int64_t bytes)
{
	return 100.0 * (double)bytes / (double)facts->capacity;
}

static void put_limit(struct buf *out, const struct facts *facts)
{
	const struct outline *pool = &facts->standing->outline;

	if (incident_is_kill(facts->incident)) {
		buf_printf(out, "the process's cgroup may use %s, and reached that",
			   BYTES(facts->incident->limit));
		if (facts->ledger.rss != UNKNOWN)
			buf_printf(out, ". The job's RSS was %s at the last poll",
				   BYTES(facts->ledger.rss));
		return;
	}
	buf_printf(out, "the pool may reserve only %s, has %s, and was asked for %s more",
		   BYTES(facts->incident->limit), BYTES(pool->used + pool->cached),
		   BYTES(facts->requested));
	if (facts->free != UNKNOWN)
		buf_printf(out, ". The device has %s free", BYTES(facts->free));
}

static void put_huge_request(struct buf *out, const struct facts *facts)
{
	buf_printf(out, "this one block of %s%s is ", at_least(facts), BYTES(facts->requested));
	if (facts->requested / 2 >= facts->capacity)
		buf_printf(out, "%.*f times", facts->requested / 100 < facts->capacity,
			   percent(facts, facts->requested) / 100);
	else
		buf_printf(out, "%.0f%% of", percent(facts, facts->requested));
	buf_printf(out, " the %s's %s", place_title(facts), BYTES(facts->capacity));
}

static void put_growth(struct buf *out, const struct facts *facts)
{
	const struct leak *leak = &facts->growth.sites.all.items[0];

	holder_put_line(out, facts->model, &leak->holder);
	buf_printf(out, " has grown steadily by %s ", BYTES(leak->gained));
	if (leak->steps)
		buf_printf(out, "over %s steps", format_count(leak->steps).text);
	else
		buf_printf(out, "in %s", format_duration(leak->until_ns - leak->since_ns).text);
	buf_printf(out, " (%s)", leak_rate(leak).text);
	if (facts->growth.sites.all.count > 1)
		buf_printf(out, ", and %zu more site%s by %s", facts->growth.sites.all.count - 1,
			   facts->growth.sites.all.count > 2 ? "s" : "",
			   BYTES(facts->growth.bytes - leak->gained));
}

static void put_fragmentation(struct buf *out, const struct facts *facts)
{
	const struct outline *pool = &facts->standing->outline;

	buf_printf(out, "the %s pool caches %s", pool_title(facts),
		   BYTES(pool->cached - (facts->pool_asks ? 0 : pool->idle)));
	if (source_info(facts->standing->pool)->has_no_ranges)
		buf_puts(out, facts->pool_asks ? ", which it did not use"
					       : ", which it has not given back to the driver");
	else if (!facts->pool_asks)
		buf_puts(out, " between live blocks, which it cannot give back to the driver");
	else if (facts->is_small)
		buf_puts(out, ", but a small block needs a segment of its own kind");
	else if (strcmp(BYTES(pool->gap_at_least), BYTES(pool->cached)) == 0)
		buf_puts(out, ", in one gap that is too small");
	else
		buf_printf(out, ", but its largest gap is %s%s",
			   pool->gap_at_least < pool->gap_at_most ? "at most " : "",
			   BYTES(pool->gap_at_most));
}

static void put_cached_unusable(struct buf *out, const struct facts *facts)
{
	const struct outline *pool = &facts->standing->outline;

	buf_printf(out, "the %s pool caches %s and has a gap of %s%s, which it did not use",
		   pool_title(facts), BYTES(pool->cached),
		   pool->gap_at_least < pool->gap_at_most ? "at least " : "",
		   BYTES(pool->gap_at_least));
}

static void put_idle_cache(struct buf *out, const struct facts *facts)
{
	const struct standing *standing = facts->standing;
	int64_t own = facts->idle - standing->idle_elsewhere;
	int64_t most = MAX(own, standing->idlest_bytes);

	buf_printf(out, "the %s pool",
		   source_info(most == own ? standing->pool : standing->idlest_source)->title);
	if (most != own &&
	    standing->idlest_pid !=
		    model_process(facts->model, facts->incident->first.process)->info.pid)
		buf_printf(out, " of pid %u", standing->idlest_pid);
	buf_printf(out, " keeps %s unused, which it could release", BYTES(most));
	if (facts->idle > most)
		buf_printf(out, ", and other pools %s", BYTES(facts->idle - most));
}

static void put_outside_pool(struct buf *out, const struct facts *facts)
{
	int64_t left[MODULE_LIMIT + 1], total = facts->outside + facts->contexts;

	memcpy(left, facts->outside_modules, sizeof(facts->outside_modules));
	left[MODULE_LIMIT] = facts->contexts;
	buf_printf(out, "%s, or %.0f%% of the device, went to the driver outside any pool",
		   BYTES(total), percent(facts, total));
	for (int named = 0; named < MODULES_NAMED; named++) {
		unsigned best = 0;

		for (unsigned module = 0; module < ARRAY_LEN(left); module++)
			best = left[module] > left[best] ? module : best;
		if (named && left[best] <= 0)
			break;
		buf_printf(out, "%s%s %s", named ? ", " : " (",
			   best == MODULE_LIMIT ? "contexts" : module_name(best).text,
			   BYTES(left[best]));
		left[best] = 0;
	}
	buf_puts(out, ")");
}

static void put_other_process(struct buf *out, const struct facts *facts)
{
	buf_printf(out, "%s, or %.0f%% of the %s, is held by something other than this job",
		   BYTES(facts->foreign), percent(facts, facts->foreign), place_title(facts));
}

static void put_little_cache(struct buf *out, const struct facts *facts)
{
	buf_printf(out, ". Its pools cache only %s", BYTES(facts->cached));
	if (facts->cached >= facts->shortfall && facts->pool_asks &&
	    !facts->standing->cached_elsewhere &&
	    !source_info(facts->standing->pool)->has_no_ranges)
		buf_printf(out, ", in gaps of at most %s",
			   BYTES(facts->standing->outline.gap_at_most));
}

static void put_does_not_fit(struct buf *out, const struct facts *facts)
{
	int64_t room = facts->capacity - facts->foreign - facts->contexts;
	const char *joint = ", since";

	if (incident_is_kill(facts->incident)) {
		buf_printf(out, "the job had %s of the host's %s, and was still asking",
			   BYTES(facts->live), BYTES(facts->capacity));
		return;
	}
	buf_printf(out, "the job has %s live and asked for %s%s more, but can have %s in all",
		   BYTES(facts->live), at_least(facts), BYTES(facts->requested), BYTES(room));
	if (facts->contexts >= facts->capacity / 200) {
		buf_printf(out, ", since %s %s",
			   facts->ledger.context_count > 1 ? "its contexts take"
							   : "its context takes",
			   BYTES(facts->contexts));
		joint = " and";
	}
	if (facts->foreign >= facts->capacity / 200)
		buf_printf(out, "%s %s is %s", joint, BYTES(facts->foreign),
			   facts->ledger.others > facts->foreign / 2 ||
					   facts->framework == FRAMEWORK_HOST
				   ? "other processes'"
				   : "unexplained");
	if (facts->standing->pool != SOURCE_DRIVER && facts->cached)
		put_little_cache(out, facts);
	if (facts->incident->verdict == VERDICT_RECOVERED)
		buf_puts(out, ". This time there was just enough room for a retry");
}

static void put_unknown(struct buf *out, const struct facts *facts)
{
	if (incident_is_kill(facts->incident))
		buf_puts(out, "the host ran out, and the last poll does not show who filled it");
	else if (!facts->standing->is_known)
		buf_puts(out, "the recording is older than the figures that would tell");
	else if (facts->free == UNKNOWN)
		buf_puts(out, "without the amount of free memory, no rule can be sure");
	else if (!facts->shortfall)
		buf_printf(out, "it was refused although %s was %s", BYTES(facts->free),
			   facts->framework == FRAMEWORK_HOST ? "available" : "free");
	else if (facts->unseen)
		buf_printf(out, "a pool that sends no events holds %s, which may be live or cached",
			   BYTES(facts->unseen));
	else
		buf_printf(
			out,
			"it was %s short, and the job's pools cache %s, but no one pool has enough "
			"to give",
			BYTES(facts->shortfall), BYTES(facts->cached));
}

static void (*const clauses[CAUSE_COUNT])(struct buf *out, const struct facts *facts) = {
	[CAUSE_UNKNOWN] = put_unknown,
	[CAUSE_LIMIT] = put_limit,
	[CAUSE_HUGE_REQUEST] = put_huge_request,
	[CAUSE_GROWTH] = put_growth,
	[CAUSE_FRAGMENTATION] = put_fragmentation,
	[CAUSE_CACHED_UNUSABLE] = put_cached_unusable,
	[CAUSE_IDLE_CACHE] = put_idle_cache,
	[CAUSE_OUTSIDE_POOL] = put_outside_pool,
	[CAUSE_OTHER_PROCESS] = put_other_process,
	[CAUSE_DOES_NOT_FIT] = put_does_not_fit,
};

void words_put_verdict(struct buf *out, const struct facts *facts, enum cause_id id)
{
	buf_printf(out, "%s: ", cause_title(id));
	clauses[id](out, facts);
	buf_puts(out, ".");
}

void words_put_second_factor(struct buf *out, const struct facts *facts, enum cause_id id)
{
	buf_puts(out, "Also, ");
	clauses[id](out, facts);
	buf_puts(out, ".");
}

/* Without directories, which would fill the line. */
static void put_command(struct buf *out, const char *command)
{
	size_t start = out->len;

	for (command += strspn(command, " \n"); *command; command += strspn(command, " \n")) {
		size_t len = strcspn(command, " \n");
		const char *slash = *command == '/' ? memrchr(command, '/', len - 1) : NULL;
		const char *word = slash ? slash + 1 : command;

		command += len;
		buf_puts(out, out->len == start ? " (" : " ");
		if (out->len - start + (command - word) > COMMAND_COLUMNS) {
			buf_puts(out, "...");
			break;
		}
		buf_add(out, word, command - word);
	}
	if (out->len > start)
		buf_puts(out, ")");
}

static void put_strangers(struct buf *out, const struct facts *facts)
{
	const struct ledger *ledger = &facts->ledger;

	for (size_t i = 0; i < MIN(ledger->strangers.count, STRANGERS_NAMED); i++) {
		const struct stranger *stranger = &ledger->strangers.items[i];

		buf_printf(out, "%s %u", i ? ", pid" : "Pid", stranger->pid);
		put_command(out, model_string(facts->model, stranger->command));
		buf_printf(out, " holds %s", BYTES(stranger->bytes));
	}
	if (ledger->strangers.count)
		buf_puts(out, ".");
}

static void put_largest_holder(struct buf *out, const struct facts *facts, bool of_driver)
{
	vec_each(holder, &facts->holders.all) {
		if (holder->key.kind != TALLY_BLOCKS || !holder->site.frame ||
		    ledger_shows_untouched(&facts->ledger, holder->key.source,
					   holder->amount.bytes) ||
		    (of_driver && (holder->key.source != SOURCE_DRIVER ||
				   !facts->outside_modules[holder->key.module])))
			continue;
		buf_puts(out, "The largest holder is ");
		holder_put_line(out, facts->model, holder);
		buf_printf(out, ", with %s.", BYTES(holder->amount.bytes));
		return;
	}
}

static void put_pins(struct buf *out, const struct facts *facts)
{
	const struct outline *pool = &facts->standing->outline;

	if (facts->pool_asks && facts_cache_is_idle(facts))
		buf_printf(out, "%s of it lies in empty segments%s.", BYTES(pool->idle),
			   facts->incident->verdict == VERDICT_RECOVERED
				   ? ", which a retry can release"
				   : ", which it had not released");
	else if (facts->pinners.all.count)
		pinner_put_sentence(out, facts->model, &facts->pinners.all.items[0],
				    pool->is_expandable);
}

void words_put_detail(struct buf *out, const struct facts *facts, enum cause_id id)
{
	if (id == CAUSE_FRAGMENTATION)
		put_pins(out, facts);
	else if (id == CAUSE_CACHED_UNUSABLE)
		buf_puts(out,
			 "The gap is another stream's or a graph's, or its free is still pending.");
	else if (id == CAUSE_GROWTH && !incident_is_kill(facts->incident))
		buf_puts(out, "Without that growth the request would fit.");
	else if (id == CAUSE_OTHER_PROCESS)
		put_strangers(out, facts);
	else if (id == CAUSE_OUTSIDE_POOL || id == CAUSE_DOES_NOT_FIT || id == CAUSE_LIMIT)
		put_largest_holder(out, facts, id == CAUSE_OUTSIDE_POOL);
	if (facts->framework == FRAMEWORK_HOST)
		ledger_put_stackless(out, &facts->ledger);
}
