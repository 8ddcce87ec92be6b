#include "analysis/diff_steps.h"

#include "util/number.h"

static int64_t peak_of(const struct sequence *sequence, uint32_t *at)
{
	int64_t peak = sequence->start_level;

	*at = 0;
	vec_each(entry, &sequence->entries) {
		*at = entry->peak > peak ? entry - sequence->entries.items : *at;
		peak = MAX(peak, entry->peak);
	}
	return peak;
}

static bool is_better(const struct sequence *sequence, const struct sequence *best, int32_t rank)
{
	uint32_t at;

	if (!best || (sequence->rank == rank) != (best->rank == rank))
		return !best || sequence->rank == rank;
	if (sequence->side != best->side)
		return sequence->side == SIDE_ACCELERATORS;
	return peak_of(sequence, &at) > peak_of(best, &at);
}

const struct sequence *sequence_of_step(const struct model *model, uint32_t step, int32_t rank,
					uint32_t pid)
{
	const struct sequence *best = NULL;

	if (!model->operators)
		return NULL;
	vec_each(sequence, &model->operators->sequences.all)
		if (sequence->step == step && sequence->entries.count &&
		    (!pid || sequence->pid == pid) && is_better(sequence, best, rank))
			best = sequence;
	return best;
}

/* A loader's workers mark no step and run all the time, so steps go first. */
bool step_near(const struct model *model, uint64_t time_ns, uint32_t *step)
{
	uint64_t nearest_ns = UINT64_MAX;

	if (!model->operators || !model->operators->sequences.all.count)
		return false;
	*step = 0;
	vec_each(sequence, &model->operators->sequences.all) {
		uint64_t away_ns = time_ns < sequence->start_ns ? sequence->start_ns - time_ns
				   : time_ns > sequence->end_ns ? time_ns - sequence->end_ns
								: 0;

		if (sequence->step && away_ns < nearest_ns) {
			nearest_ns = away_ns;
			*step = sequence->step;
		}
	}
	return true;
}

static uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

struct keys {
	uint64_t *by_name, *by_line;
};

/* Lines move from one run to the next, so a line is known by its text. */
static struct keys find_keys(const struct step_side *side)
{
	struct known_call {
		uint64_t call, by_name, by_line;
	};
	const struct defs *defs = &side->model->defs;
	size_t count = side->sequence->entries.count;
	struct keys keys = { xcalloc(count + 1, sizeof(uint64_t)),
			     xcalloc(count + 1, sizeof(uint64_t)) };
	struct table known = TABLE_OF(struct known_call);
	struct site_cache sites = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct op_entry *entry = &side->sequence->entries.items[i];
		uint64_t key = ((uint64_t)entry->stack << 32 | entry->name) << 1 | 1;
		struct known_call *call = table_add(&known, key, NULL);

		if (!call->by_name) {
			struct site site = site_of(&sites, defs, entry->stack);
			const struct frame *frame = defs_frame(defs, site.frame);
			uint64_t parts[] = {
				hash_text(defs_string(defs, entry->name)),
				hash_text(defs_string(defs, frame->function)),
				hash_text(frame_source(defs, frame)),
				hash_text(
					defs_string(defs, defs_frame(defs, site.inner)->qualname)),
			};

			call->by_name = parts[0] | 1;
			call->by_line = hash_bytes(parts, sizeof(parts)) | 1;
		}
		keys.by_name[i] = call->by_name;
		keys.by_line[i] = call->by_line;
	}
	table_clear(&known);
	site_cache_free(&sites);
	return keys;
}

/* First by operator and line, and what is left between those pairs by operator alone. */
static uint32_t *find_partners(const struct step_diff *diff)
{
	struct keys a = find_keys(&diff->sides[DIFF_BEFORE]),
		    b = find_keys(&diff->sides[DIFF_AFTER]);
	uint32_t a_count = diff->sides[DIFF_BEFORE].sequence->entries.count;
	uint32_t b_count = diff->sides[DIFF_AFTER].sequence->entries.count;
	uint32_t *partners = xcalloc(a_count + 1, sizeof(*partners));

	memset(partners, 0xff, a_count * sizeof(*partners));
	partners[a_count] = b_count;
	align((struct run_of_keys){ a.by_line, 0, a_count },
	      (struct run_of_keys){ b.by_line, 0, b_count }, partners);
	for (uint32_t i = 0, a_from = 0, b_from = 0; i <= a_count; i++) {
		if (partners[i] == UNPAIRED)
			continue;
		align((struct run_of_keys){ a.by_name, a_from, i },
		      (struct run_of_keys){ b.by_name, b_from, partners[i] }, partners);
		a_from = i + 1;
		b_from = partners[i] + 1;
	}
	free(a.by_name);
	free(a.by_line);
	free(b.by_name);
	free(b.by_line);
	return partners;
}

static void add_pair(struct step_diff *diff, uint32_t before, uint32_t after)
{
	struct op_pair pair = { { before, after } };

	for (int i = 0; i < DIFF_SIDES; i++) {
		struct step_side *side = &diff->sides[i];

		if (pair.at[i] != UNPAIRED) {
			pair.allocated[i] = side->sequence->entries.items[pair.at[i]].allocated;
			pair.freed[i] = side->sequence->entries.items[pair.at[i]].freed;
			side->unpaired += pair.at[!i] == UNPAIRED;
		}
		pair.level[i] = side->end_level += pair.allocated[i] - pair.freed[i];
	}
	diff->differing += pair_differs(&pair);
	*vec_add(&diff->pairs) = pair;
}

void step_diff_find(struct step_diff *diff)
{
	uint32_t a_count = diff->sides[DIFF_BEFORE].sequence->entries.count, next = 0;
	uint32_t *partners = find_partners(diff);

	diff->pairs.count = diff->differing = 0;
	for (struct step_side *side = diff->sides; side < diff->sides + DIFF_SIDES; side++) {
		side->peak = peak_of(side->sequence, &side->peak_at);
		side->end_level = side->sequence->start_level;
		side->unpaired = 0;
	}
	for (uint32_t i = 0; i <= a_count; i++) {
		while (partners[i] != UNPAIRED && next < partners[i])
			add_pair(diff, UNPAIRED, next++);
		if (i < a_count)
			add_pair(diff, i, partners[i]);
		next += partners[i] != UNPAIRED;
	}
	free(partners);
}

void step_diff_free(struct step_diff *diff)
{
	vec_free(&diff->pairs);
}

static uint64_t size_of_difference(const struct op_pair *pair)
{
	return (uint64_t)llabs(pair_change(pair->allocated)) + llabs(pair_change(pair->freed));
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(*(const size_t *)left, *(const size_t *)right);
}

static int compare_differences(const void *left, const void *right, void *context)
{
	const struct op_pair *pairs = context;
	uint64_t a = size_of_difference(&pairs[*(const size_t *)left]);
	uint64_t b = size_of_difference(&pairs[*(const size_t *)right]);

	return a != b ? COMPARE(b, a) : compare_places(left, right);
}

size_t *step_diff_largest(const struct step_diff *diff, size_t top, size_t *count)
{
	size_t *indexes = xcalloc(diff->differing + 1, sizeof(*indexes));

	*count = 0;
	vec_each(pair, &diff->pairs)
		if (pair_differs(pair))
			indexes[(*count)++] = pair - diff->pairs.items;
	if (top && top < *count) {
		qsort_r(indexes, *count, sizeof(*indexes), compare_differences, diff->pairs.items);
		qsort(indexes, *count = top, sizeof(*indexes), compare_places);
	}
	return indexes;
}

void sequence_put_name(struct buf *out, const struct sequence *sequence)
{
	if (sequence->step)
		buf_printf(out, "step %u", sequence->step);
	else
		buf_puts(out, "the run");
	if (sequence->rank >= 0)
		buf_printf(out, " of rank %d", sequence->rank);
}

const char *sequence_caveat(const struct model *model, const struct sequence *sequence)
{
	vec_each(process, &model->processes)
		if (process->info.pid == sequence->pid && process->lost_events)
			return "events were lost, so operators and bytes may be missing";
	if (sequence->dropped)
		return "only its first 200,000 operators are kept; memtop.step() cuts a run "
		       "shorter";
	if (sequence->has_gaps)
		return "some of it ran unwatched, and those bytes count with the next operator";
	return NULL;
}
