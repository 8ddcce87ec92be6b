#include <stdio.h>

#include "analysis/ledger.h"
#include "model/names.h"

#define MAX_FILE_ROWS 4

struct builder {
	struct ledger_rows *rows;
	const struct ledger *ledger;
	const struct usage *usage;
};

static struct ledger_row *row(struct builder *builder, int depth, enum ledger_part part,
			      int64_t bytes, const char *format, ...) PRINTF_LIKE(5, 6);

static struct ledger_row *row(struct builder *builder, int depth, enum ledger_part part,
			      int64_t bytes, const char *format, ...)
{
	struct ledger_row *added = vec_add(&builder->rows->all);
	va_list args;

	va_start(args, format);
	vsnprintf(added->label, sizeof(added->label), format, args);
	va_end(args);
	memset(added->branches, ' ', depth);
	added->part = part;
	added->bytes = bytes;
	added->peak = UNKNOWN;
	return added;
}

/* From the bottom up, since a branch goes on only if a later row hangs from it. */
static void draw_branches(struct ledger_rows *rows)
{
	bool continues[sizeof(rows->all.items->branches)] = { 0 };

	for (size_t i = rows->all.count; i-- > 0;) {
		char *branches = rows->all.items[i].branches;
		size_t depth = strlen(branches);

		for (size_t level = 0; level < sizeof(continues); level++) {
			if (level + 1 < depth)
				branches[level] = continues[level] ? '|' : ' ';
			else if (level + 1 == depth)
				branches[level] = continues[level] ? '+' : '`';
			if (level + 1 >= depth)
				continues[level] = level + 1 == depth;
		}
	}
}

/* Their blocks come and go within one kernel, so the row stays once there has been any. */
static void add_nested(struct builder *builder, const struct model *model, int depth,
		       unsigned parent)
{
	for (int source = 0; source < SOURCE_COUNT; source++) {
		const struct ledger_pool *pool = &builder->ledger->nested[source][parent];
		bool was_seen = false;

		if (!source_info(source)->nested)
			continue;
		vec_each(tally, &model->tallies.all)
			was_seen |= tally->key.kind == TALLY_RESERVED &&
				    tally->key.source == source && tally->key.parent == parent &&
				    tally->key.device == builder->ledger->device;
		if (was_seen)
			row(builder, depth, LEDGER_USED, pool->reserved, "%s workspace",
			    source_info(source)->title)
				->peak = builder->usage->sources[source].peak_reserved;
	}
}

static void add_pools(struct builder *builder, const struct model *model)
{
	for (int source = 0; source < SOURCE_COUNT; source++) {
		const struct ledger_pool *pool = &builder->ledger->sources[source];
		const struct totals *totals = &builder->usage->sources[source];
		const struct source_info *info = source_info(source);

		if (info->from_driver || info->nested || !totals->peak_reserved)
			continue;
		row(builder, 1, LEDGER_RESERVED, pool->reserved, "%s reserved", info->title)->peak =
			totals->peak_reserved;
		row(builder, 2, LEDGER_USED, pool->used, "%s used", info->title)->peak =
			totals->peak_used;
		add_nested(builder, model, 3, source);
		row(builder, 2, LEDGER_RESERVED, pool->reserved - pool->used, "%s cached",
		    info->title);
	}
	if (builder->ledger->unbacked)
		row(builder, 1, LEDGER_OTHER, -builder->ledger->unbacked, "reserved, not backed");
}

static int compare_rows(const void *left, const void *right)
{
	const struct ledger_row *a = left, *b = right;

	return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : strcmp(a->label, b->label);
}

static void add_modules(struct builder *builder, const struct model *model)
{
	size_t first = builder->rows->all.count;

	for (int module = 0; module < MODULE_LIMIT; module++) {
		int64_t in_pools = builder->ledger->modules[module].in_pools;
		int64_t outside = builder->ledger->modules[module].live - in_pools;

		if (outside)
			row(builder, 1, LEDGER_DRIVER, outside, "%s%s", module_name(module).text,
			    in_pools ? " outside pools" : "");
	}
	qsort(builder->rows->all.items + first, builder->rows->all.count - first,
	      sizeof(struct ledger_row), compare_rows);
	first = builder->rows->all.count;
	add_nested(builder, model, 1, SOURCE_DRIVER);
	/* It lies in one of the rows above, and must not read as one more. */
	for (; first < builder->rows->all.count; first++) {
		struct ledger_row *nested = &builder->rows->all.items[first];
		struct ledger_row plain = *nested;

		snprintf(nested->label, sizeof(nested->label), "of these, %s", plain.label);
	}
}

static void add_accelerator(struct builder *builder, const struct model *model)
{
	const struct ledger *ledger = builder->ledger;
	int64_t driver = ledger->sources[SOURCE_DRIVER].used;

	row(builder, 0, LEDGER_DRIVER, driver, "%s (driver)",
	    vendor_info(ledger->device)->driver_title)
		->peak = MAX(builder->usage->sources[SOURCE_DRIVER].peak_used, driver);
	add_pools(builder, model);
	add_modules(builder, model);
	row(builder, 0, LEDGER_UNEXPLAINED, ledger->unexplained, "unexplained");
	row(builder, 0, LEDGER_OTHER, ledger->free, "free");
}

static void add_files(struct builder *builder, const struct model *model)
{
	const struct ledger *ledger = builder->ledger;
	int64_t total = 0, listed = 0;
	struct buf name = { 0 };

	vec_each(file, &ledger->files)
		total += file->mapped;
	if (total)
		row(builder, 0, LEDGER_OTHER, total, "mapped files");
	for (size_t i = 0; i < MIN(ledger->files.count, MAX_FILE_ROWS); i++) {
		name.len = 0;
		file_put_name(&name, model_string(model, ledger->files.items[i].path));
		row(builder, 1, LEDGER_OTHER, ledger->files.items[i].mapped, "%s", buf_text(&name));
		listed += ledger->files.items[i].mapped;
	}
	if (total > listed)
		row(builder, 1, LEDGER_OTHER, total - listed, "%zu more",
		    ledger->files.count - MAX_FILE_ROWS);
	buf_free(&name);
}

/* Tensors stand beside RSS and not inside it: one that was never written takes no pages. */
static void add_host(struct builder *builder, const struct model *model)
{
	const struct ledger *ledger = builder->ledger;

	for (int source = SOURCE_COUNT; source-- > 0;) {
		const struct totals *totals = &builder->usage->sources[source];
		bool is_pinned = source_info(source)->from_driver;

		if (totals->allocs)
			row(builder, 0, is_pinned ? LEDGER_RESERVED : LEDGER_USED,
			    ledger->sources[source].used, "%s %s", source_info(source)->title,
			    is_pinned ? "memory" : "tensors")
				->peak = totals->peak_used;
	}
	add_files(builder, model);
	if (ledger->processes > 1)
		row(builder, 0, LEDGER_DRIVER, ledger->rss, "RSS of %u processes",
		    ledger->processes);
	else
		row(builder, 0, LEDGER_DRIVER, ledger->rss, "RSS");
	if (ledger->processes) {
		row(builder, 1, LEDGER_DRIVER, ledger->anonymous, "private");
		row(builder, 1, LEDGER_DRIVER, ledger->rss - ledger->anonymous, "files and shared");
	}
	row(builder, 0, LEDGER_OTHER, ledger->free, "available");
}

void ledger_rows(struct ledger_rows *rows, const struct model *model, const struct ledger *ledger,
		 const struct usage *usage)
{
	struct builder builder = { rows, ledger, usage };

	rows->all.count = 0;
	if (ledger->device == DEVICE_HOST)
		add_host(&builder, model);
	else
		add_accelerator(&builder, model);
	draw_branches(rows);
}
