#include "model/op_sites.h"

#include "model/books.h"
#include "model/python_role.h"

#define MAX_CACHED_LINES 65536

struct cached_line {
	uint64_t stack; /* plus one */
	uint64_t line;
};

struct watched_device *watched_device_of(struct operators *operators, unsigned device)
{
	struct watched_device *watched = watched_device(operators, device);

	if (!watched) {
		watched = vec_add(&operators->devices);
		watched->device = device;
		relief_init(&watched->relief, &watched->skyline);
	}
	return watched;
}

/* The user's innermost line, and the library function that allocated. 0 if there is no such line.
 */
static uint64_t line_in_trace(const struct defs *defs, uint32_t id)
{
	struct trace trace = defs_trace(defs, id);
	uint32_t parts[5] = { 0 };

	for (size_t i = 0; i < trace.depth; i++) {
		const struct frame *frame = defs_frame(defs, trace.frames[i]);
		enum frame_role role =
			frame->kind == FRAME_PYTHON ? python_role(defs, frame) : FRAME_PLUMBING;

		if (role == FRAME_LIBRARY && !parts[0]) {
			parts[0] = frame->function;
			parts[1] = frame->qualname;
		}
		if (role == FRAME_USER || role == FRAME_LAUNCHER) {
			parts[2] = frame->file;
			parts[3] = frame->line;
			parts[4] = frame->function;
			return hash_bytes(parts, sizeof(parts)) | 1;
		}
	}
	return 0;
}

/* Native frames get their names later, so only Python's can be told apart as the blocks come. */
static uint64_t find_line(const struct defs *defs, uint32_t stack)
{
	uint32_t at = stack;

	for (int depth = 0; at && depth < MAX_ORIGIN_DEPTH; depth++) {
		uint64_t line = line_in_trace(defs, defs_stack(defs, at).python);

		if (line)
			return line + 2 * (uint64_t)depth;
		at = defs_stack(defs, at).origin;
	}
	return (uint64_t)stack << 1;
}

static uint64_t line_of(struct model *model, uint32_t stack)
{
	struct table *lines = &model->operators->lines;
	struct cached_line *cached;
	bool added;

	if (lines->count >= MAX_CACHED_LINES)
		table_clear(lines);
	lines->item_bytes = sizeof(*cached);
	cached = table_add(lines, stack + UINT64_C(1), &added);
	if (added)
		cached->line = find_line(&model->defs, stack);
	return cached->line;
}

struct ranked_site {
	uint64_t key, weight;
	int64_t saving;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked_site *a = left, *b = right;

	if (a->saving != b->saving)
		return COMPARE(b->saving, a->saving);
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->key, b->key);
}

/* A site that comes back starts afresh, with all that went before counted as needed. */
static void thin_sites(struct operators *operators)
{
	VEC(struct ranked_site) idle = { 0 };

	for (struct waste_site *site = NULL; (site = table_next(&operators->sites, site));) {
		const struct skyline *skyline = &watched_device(operators, site->device)->skyline;
		struct ranked_site ranked = { site->key, site->lingering.weight };
		int64_t peaks[MEND_COUNT];

		if (site->relief.open)
			continue;
		relief_peaks(&site->relief, skyline, peaks);
		ranked.saving = skyline->peak - peaks[MEND_ALL];
		for (int kind = 0; kind < WASTE_KIND_COUNT; kind++)
			ranked.weight += site->kinds[kind].weight;
		*vec_add(&idle) = ranked;
	}
	vec_sort(&idle, compare_ranked);
	for (size_t i = WASTE_SITES_KEPT; i < idle.count; i++) {
		struct waste_site *site = table_find(&operators->sites, idle.items[i].key);

		vec_free(&site->relief.pieces);
		table_remove(&operators->sites, site);
	}
	vec_free(&idle);
	operators->sites_after_thinning = operators->sites.count;
}

struct waste_site *waste_site_of(struct model *model, const struct life *life)
{
	struct operators *operators = model->operators;
	uint64_t parts[] = { line_of(model, life->birth.stack),
			     (uint64_t)life->birth.name << 32 | life->device << 8 | life->source };
	uint64_t key = hash_bytes(parts, sizeof(parts)) | 1;
	struct waste_site *site = table_find(&operators->sites, key);

	if (site)
		return site;
	if (operators->sites.count >=
	    MAX(operators->sites_after_thinning, WASTE_SITES_KEPT) * 3 / 2)
		thin_sites(operators);
	site = table_add(&operators->sites, key, NULL);
	site->stack = life->birth.stack;
	site->name = life->birth.name;
	site->device = life->device;
	site->source = life->source;
	relief_init(&site->relief, &watched_device_of(operators, life->device)->skyline);
	return site;
}

static void add_sample(struct model *model, struct watched_device *watched, int64_t level)
{
	struct table *sites = &model->operators->sites;

	if (watched->skyline.crests.count >= MAX_CRESTS) {
		relief_catch_up(&watched->relief, &watched->skyline);
		for (struct waste_site *site = NULL; (site = table_next(sites, site));)
			if (site->device == watched->device)
				relief_catch_up(&site->relief, &watched->skyline);
		watched->skyline.crests.count = 0;
	}
	skyline_add(&watched->skyline, level, model->time_ns);
}

void sample_level(struct model *model, struct watched_device *watched)
{
	add_sample(model, watched, watched->level);
}

void follow_levels(struct model *model)
{
	struct operators *operators = model->operators;

	vec_each(device, &model->devices) {
		struct watched_device *watched = watched_device(operators, device->usage.device);
		/* Between an unmap and its release the level can seem higher than it ever was. */
		int64_t level = MIN(books_demand(&device->usage), device->peak), highest = level;

		if (!watched) {
			watched = watched_device_of(operators, device->usage.device);
			watched->run_peak = device->peak;
		}
		/* A driver block counts from its thread's next event, which may be its free. */
		if (device->peak > watched->run_peak)
			highest = device->peak;
		if (operators->watching && highest > watched->level)
			add_sample(model, watched, highest);
		watched->level = level;
		watched->run_peak = device->peak;
	}
}
