#include "analysis/waste.h"

#include "ipc/socket.h"
#include "model/op_verdict.h"

/* Fewer changes are advised if they save this share of what all would. */
#define ENOUGH_PERCENT 95
#define MINOR_SAVING_SHARE 1000
#define MINOR_BLOCK_SHARE 100

/* The model is never written, so rests that have not ended are closed in copies. */
struct trial {
	struct table sites; /* struct waste_site */
	struct relief relief;
	const struct watched_device *watched;
};

bool model_has_ops(const struct model *model)
{
	return model->operators || (model->job.features & FEATURE_OPS);
}

/* It stands for all stacks with those Python frames, so the native ones of one would mislead. */
static struct holder holder_of(struct site_cache *sites, const struct model *model,
			       const struct waste_site *site)
{
	struct holder holder = {
		.key = { .stack = site->stack, .device = site->device, .source = site->source },
		.site = site_of(sites, &model->defs, site->stack),
	};

	if (defs_frame(&model->defs, holder.site.frame)->kind == FRAME_PYTHON) {
		holder.site.aten_op = 0;
		if (defs_frame(&model->defs, holder.site.inner)->kind != FRAME_PYTHON)
			holder.site.inner = 0;
	}
	return holder;
}

static void close_rests(struct trial *trial, const struct model *model,
			const struct watcher *watcher)
{
	for (const struct life *life = NULL; (life = table_next(&watcher->lives.by_start, life));) {
		struct waste_site *site = life->site ? table_find(&trial->sites, life->site) : NULL;
		const struct skyline *skyline = &trial->watched->skyline;
		struct lull lull;
		struct guess guess;

		if (!site)
			continue;
		guess = verdict_guess(watcher, life, site, model->time_ns);
		if (!guess.kinds)
			continue;
		relief_close(&site->relief, skyline, guess.mark, life->size, guess.kinds);
		relief_close(&trial->relief, skyline, guess.mark, life->size, guess.kinds);
		lull = lull_until(watcher, life, &(struct touch){ model->time_ns });
		if (guess.is_news)
			waste_count_add(&site->lingering, &lull);
	}
}

static struct waste_count join_counts(struct waste_count ended, struct waste_count lingering)
{
	/* One that has ended can say where the block is needed again. */
	struct waste_count sum = ended.stretches ? ended : lingering;

	sum.stretches = ended.stretches + lingering.stretches;
	sum.weight = ended.weight + lingering.weight;
	sum.largest = MAX(ended.largest, lingering.largest);
	return sum;
}

static enum waste_kind weightiest(const struct waste *waste, unsigned kinds)
{
	int best = __builtin_ctz(kinds);

	for (int kind = best + 1; kind < WASTE_KIND_COUNT; kind++)
		if ((kinds & 1u << kind) && waste->counts[kind].weight > waste->counts[best].weight)
			best = kind;
	return best;
}

/* Idle blocks come last, since moving them costs time, and the other kinds cost nothing. */
static void choose_remedy(struct waste *waste, unsigned found, const int64_t savings[MEND_COUNT])
{
	static const unsigned by_effort[MEND_COUNT] = { WASTE_UNUSED,	   WASTE_LATE, WASTE_EARLY,
							MEND_ALL_BUT_IDLE, WASTE_IDLE, MEND_ALL };

	for (int i = 0; i < MEND_COUNT && !waste->kinds && savings[MEND_ALL]; i++) {
		if ((double)savings[by_effort[i]] * 100 <
		    (double)savings[MEND_ALL] * ENOUGH_PERCENT)
			continue;
		waste->kinds = found & mend_kinds(by_effort[i]);
		waste->saving = savings[by_effort[i]];
	}
	waste->kind = weightiest(waste, waste->kinds ? waste->kinds : found);
	waste->kinds |= 1u << waste->kind;
}

static void find_savings(struct relief *relief, const struct skyline *skyline,
			 int64_t savings[MEND_COUNT])
{
	relief_peaks(relief, skyline, savings);
	for (int mend = 0; mend < MEND_COUNT; mend++)
		savings[mend] = skyline->peak - MIN(savings[mend], skyline->peak);
}

static void judge_site(struct wastes *wastes, struct site_cache *sites, const struct model *model,
		       struct waste_site *site, const struct skyline *skyline)
{
	struct waste waste = { .site = site->key, .name = site->name };
	int64_t savings[MEND_COUNT], largest = 0;
	unsigned found = 0;

	memcpy(waste.counts, site->kinds, sizeof(waste.counts));
	waste.counts[WASTE_IDLE] = join_counts(site->kinds[WASTE_IDLE], site->lingering);
	for (int kind = 0; kind < WASTE_KIND_COUNT; kind++) {
		found |= (unsigned)(waste.counts[kind].stretches != 0) << kind;
		largest = MAX(largest, waste.counts[kind].largest);
	}
	if (!found)
		return;
	find_savings(&site->relief, skyline, savings);
	memcpy(waste.savings, savings, sizeof(waste.savings));
	choose_remedy(&waste, found, savings);
	/* With no operator in between, only a saving shows that there was anything to it. */
	waste.is_minor = waste.saving <= skyline->peak / MINOR_SAVING_SHARE &&
			 (largest < skyline->peak / MINOR_BLOCK_SHARE ||
			  (waste.kind != WASTE_UNUSED && !waste.counts[waste.kind].worst.calls));
	waste.holder = holder_of(sites, model, site);
	*vec_add(&wastes->all) = waste;
}

static void judge_device(struct wastes *wastes, struct site_cache *sites, const struct model *model,
			 const struct watched_device *watched)
{
	const struct operators *operators = model->operators;
	struct trial trial = { TABLE_OF(struct waste_site), .watched = watched };
	int64_t savings[MEND_COUNT];

	relief_copy(&trial.relief, &watched->relief);
	for (const struct waste_site *site = NULL; (site = table_next(&operators->sites, site));) {
		struct waste_site *copy;

		if (site->device != watched->device)
			continue;
		*(copy = table_add(&trial.sites, site->key, NULL)) = *site;
		relief_copy(&copy->relief, &site->relief);
	}
	each_watcher(watcher, operators) if (model_usage(model, watcher->process, watched->device))
		close_rests(&trial, model, watcher);
	find_savings(&trial.relief, &watched->skyline, savings);
	if (trial.sites.count)
		*vec_add(&wastes->devices) =
			(struct device_waste){ watched->device,
					       watched->skyline.peak,
					       model_device(model, watched->device)->peak,
					       savings[MEND_ALL],
					       savings[MEND_ALL_BUT_IDLE],
					       watched->has_doubts };
	for (struct waste_site *site = NULL; (site = table_next(&trial.sites, site));) {
		judge_site(wastes, sites, model, site, &watched->skyline);
		vec_free(&site->relief.pieces);
	}
	vec_free(&trial.relief.pieces);
	table_clear(&trial.sites);
}

static int compare_wastes(const void *left, const void *right)
{
	const struct waste *a = left, *b = right;
	uint64_t a_weight = a->counts[a->kind].weight, b_weight = b->counts[b->kind].weight;

	if (a->saving != b->saving)
		return COMPARE(b->saving, a->saving);
	if (a_weight != b_weight)
		return COMPARE(b_weight, a_weight);
	return a->holder.key.device != b->holder.key.device
		       ? COMPARE(a->holder.key.device, b->holder.key.device)
		       : COMPARE(a->site, b->site);
}

static int compare_devices(const void *left, const void *right)
{
	const struct device_waste *a = left, *b = right;

	return COMPARE((uint16_t)(a->device - 1), (uint16_t)(b->device - 1)); /* the host last */
}

/* Ranks run the same code, each on a device of its own. */
static void find_repeats(struct wastes *wastes, const struct defs *defs)
{
	struct first {
		uint64_t key;
		struct waste *waste;
	};
	struct table firsts = TABLE_OF(struct first);

	vec_each(waste, &wastes->all) {
		const struct frame *frame = defs_frame(defs, waste->holder.site.frame);
		uint32_t parts[] = { frame->file,
				     frame->line,
				     frame->function,
				     defs_frame(defs, waste->holder.site.inner)->qualname,
				     waste->name,
				     waste->kind,
				     waste->holder.key.device == DEVICE_HOST };
		struct first *first =
			table_add(&firsts, hash_bytes(parts, sizeof(parts)) | 1, NULL);

		if (!first->waste)
			first->waste = waste;
		waste->is_repeat = first->waste->holder.key.device != waste->holder.key.device;
		first->waste->repeats += waste->is_repeat;
	}
	table_clear(&firsts);
}

static const char *why_not_judged(const struct model *model)
{
	if (!model_has_ops(model))
		return "Waste is found from what each operator touches. Start the job with --ops.";
	if (!model->operators || !model->operators->was_watching)
		return "No PyTorch operator has been watched, so nothing is known of which blocks "
		       "are used.";
	if (model->operators->has_gap)
		return "Waste is not judged, since events are missing from the recording.";
	return NULL;
}

void wastes_find(struct wastes *wastes, struct site_cache *sites, const struct model *model,
		 uint32_t pid)
{
	wastes->all.count = wastes->devices.count = wastes->withheld = 0;
	if ((wastes->why_not = why_not_judged(model)))
		return;
	vec_each(watched, &model->operators->devices) {
		bool is_wanted = !pid, has_lost = false;

		vec_each(usage, &model->usages) {
			const struct process *process = model_process(model, usage->process);

			is_wanted |= usage->device == watched->device && process->info.pid == pid;
			has_lost |= usage->device == watched->device && process->lost_events;
		}
		wastes->withheld += is_wanted && has_lost;
		if (is_wanted && !has_lost && model_device(model, watched->device))
			judge_device(wastes, sites, model, watched);
	}
	if (wastes->withheld && !wastes->devices.count)
		wastes->why_not = "Waste is not judged, since events were lost.";
	vec_sort(&wastes->all, compare_wastes);
	vec_sort(&wastes->devices, compare_devices);
	find_repeats(wastes, &model->defs);
}

void wastes_free(struct wastes *wastes)
{
	vec_free(&wastes->all);
	vec_free(&wastes->devices);
}

const struct device_waste *wastes_on_device(const struct wastes *wastes, unsigned device)
{
	vec_each(found, &wastes->devices)
		if (found->device == device)
			return found;
	return NULL;
}
