#include <stdio.h>

#include "analysis/ledger.h"
#include "model/names.h"

#define MAX_LISTED 4
#define COMMAND_COLUMNS 16

struct builder {
	struct ledger_rows *rows;
	const struct model *model;
	const struct ledger *ledger;
	const struct usage *usage;
	bool in_full;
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
	added->series = NO_SERIES;
	added->scope.device = builder->ledger->device;
	return added;
}

static void lead_to(struct ledger_row *added, unsigned source, unsigned by)
{
	added->scope.by = SCOPE_SOURCE | by;
	added->scope.source = source;
}

static void as_used(struct builder *builder, struct ledger_row *added, unsigned source)
{
	added->peak = builder->usage->sources[source].peak_used;
	added->series = series_name(SERIES_SOURCE_USED, source, 0);
	added->is_fleeting = source_info(source)->is_fleeting;
	lead_to(added, source, 0);
}

/* Behind what a pool has reserved are the stacks that made it grow. */
static void as_reserved(struct builder *builder, struct ledger_row *added, unsigned source)
{
	as_used(builder, added, source);
	added->peak = builder->usage->sources[source].peak_reserved;
	added->series = series_name(SERIES_SOURCE_RESERVED, source, 0);
	if (!source_info(source)->nested)
		lead_to(added, SOURCE_DRIVER, SCOPE_ONLY_SEGMENTS);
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
static void add_nested(struct builder *builder, int depth, unsigned parent, const char *prefix)
{
	for (int source = 0; source < SOURCE_COUNT; source++) {
		const struct ledger_pool *pool = &builder->ledger->nested[source][parent];
		struct tally_key key = {
			0, 0, builder->ledger->device, TALLY_RESERVED, source, .parent = parent
		};
		const char *title = source_info(source)->title;
		bool was_seen = false;

		for (key.process = 1; source_is_inner_pool(source) && !was_seen &&
				      key.process < builder->model->processes.count;
		     key.process++)
			was_seen = tallies_find(&builder->model->tallies, &key);
		if (!was_seen && !(source_is_inner_pool(source) && pool->used))
			continue;
		as_reserved(builder,
			    row(builder, depth, LEDGER_USED, pool->reserved, "%s%s %s", prefix,
				title, source_info(source)->is_fleeting ? "workspace" : "pool"),
			    source);
		if (builder->in_full || !source_info(source)->is_fleeting)
			as_used(builder,
				row(builder, depth + 1, LEDGER_USED, pool->used, "%s used", title),
				source);
	}
}

static void add_pools(struct builder *builder, int depth)
{
	for (int source = 0; source < SOURCE_COUNT; source++) {
		const struct ledger_pool *pool = &builder->ledger->sources[source];
		const struct source_info *info = source_info(source);

		if (!source_is_pool(source) || !builder->usage->sources[source].peak_reserved)
			continue;
		as_reserved(builder,
			    row(builder, depth, LEDGER_RESERVED, pool->reserved, "%s reserved",
				info->title),
			    source);
		as_used(builder,
			row(builder, depth + 1, LEDGER_USED, pool->used, "%s used", info->title),
			source);
		add_nested(builder, depth + 2, source, "");
		lead_to(row(builder, depth + 1, LEDGER_RESERVED, pool->reserved - pool->used,
			    "%s cached", info->title),
			SOURCE_DRIVER, SCOPE_ONLY_SEGMENTS);
	}
	if (builder->ledger->unbacked < 0)
		row(builder, depth, LEDGER_RESERVED, -builder->ledger->unbacked,
		    "taken ahead by a pool")
			->meaning = "A pool has this from the driver, and does not count it as "
				    "reserved yet.";
	if (builder->ledger->unbacked > 0)
		row(builder, depth, LEDGER_OTHER, -builder->ledger->unbacked,
		    "reserved, not backed")
			->meaning = "A pool counts these bytes, but no memory of this job's lies "
				    "behind them, as when vLLM sleeps.";
}

static int compare_rows(const void *left, const void *right)
{
	const struct ledger_row *a = left, *b = right;

	return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : strcmp(a->label, b->label);
}

static void add_outside_pools(struct builder *builder)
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
}

static void add_share_of_module(struct builder *builder, struct ledger_row *added, unsigned module,
				int pages)
{
	const struct device *device = model_device(builder->model, builder->ledger->device);

	added->series = pages < 0 ? series_name(SERIES_MODULE, module, 0)
				  : series_name(SERIES_MODULE_PAGES, module, pages);
	added->peak = MAX(curve_between(device_curve(device, added->series), 0, UINT64_MAX).high,
			  added->bytes);
	lead_to(added, builder->ledger->device == DEVICE_HOST ? SOURCE_PINNED : SOURCE_DRIVER,
		SCOPE_WITH_SEGMENTS | SCOPE_MODULE | (pages < 0 ? 0 : SCOPE_PAGES));
	added->scope.module = module;
	added->scope.pages = MAX(pages, 0);
}

/* All that there have ever been, by id, so that rows neither vanish nor change places. */
static void add_modules(struct builder *builder, enum ledger_part part)
{
	const struct device *device = model_device(builder->model, builder->ledger->device);

	for (int module = 0; module < MODULE_LIMIT; module++) {
		int kinds[PAGES_COUNT], kind_count = 0;
		bool is_plain;

		for (int pages = PAGES_NORMAL; pages < PAGES_COUNT; pages++)
			if (device_curve(device, series_name(SERIES_MODULE_PAGES, module, pages)))
				kinds[kind_count++] = pages;
		if (!device_curve(device, series_name(SERIES_MODULE, module, 0)))
			continue;
		is_plain = kind_count == 1;
		add_share_of_module(builder,
				    row(builder, 1, part, builder->ledger->modules[module].live,
					"%s%s%s%s", module_name(module).text, is_plain ? ", " : "",
					is_plain ? pages_name(kinds[0]) : "",
					is_plain ? " pages" : ""),
				    module, -1);
		for (int i = 0; i < kind_count && !is_plain; i++)
			add_share_of_module(builder,
					    row(builder, 2, part,
						builder->ledger->modules[module].pages[kinds[i]],
						"%s pages", pages_name(kinds[i])),
					    module, kinds[i]);
	}
}

static void add_borrowed(struct builder *builder, unsigned source, const char *label)
{
	if (builder->usage->sources[source].allocs)
		as_used(builder,
			row(builder, 0, LEDGER_OTHER, builder->ledger->sources[source].used, "%s",
			    label),
			source);
}

/* What fits beside a pid. Of "/usr/bin/python3 -u serve.py", the script says most. */
static struct figure short_command(const char *command)
{
	const char *script = strstr(command, ".py"), *start, *end;
	struct figure name;

	/* Not the directory ~/.pyenv. */
	while (script && script[3] && script[3] != ' ')
		script = strstr(script + 3, ".py");
	start = end = script ? script + 3 : strchrnul(command, ' ');
	while (start > command && start[-1] != ' ' && start[-1] != '/')
		start--;
	snprintf(name.text, sizeof(name.text), "%.*s", (int)MIN(end - start, COMMAND_COLUMNS),
		 start);
	return name;
}

static void add_others(struct builder *builder)
{
	static const char meaning[] = "What the driver says that processes outside this job hold.";
	const struct ledger *ledger = builder->ledger;
	const struct curve *curve =
		device_curve(model_device(builder->model, ledger->device), SERIES_OTHERS);
	int64_t peak = curve_between(curve, 0, UINT64_MAX).high, listed = 0;
	struct ledger_row *added;

	if (!peak)
		return;
	added = row(builder, 0, LEDGER_OTHER, ledger->others, "other processes");
	added->peak = peak;
	added->series = SERIES_OTHERS;
	added->meaning = meaning;
	vec_each(stranger, &ledger->strangers) {
		if (!builder->in_full && stranger - ledger->strangers.items == MAX_LISTED) {
			row(builder, 1, LEDGER_OTHER, ledger->others - listed, "%zu more",
			    ledger->strangers.count - MAX_LISTED);
			break;
		}
		row(builder, 1, LEDGER_OTHER, stranger->bytes, "pid %u %s", stranger->pid,
		    short_command(model_string(builder->model, stranger->command)).text)
			->meaning = meaning;
		listed += stranger->bytes;
	}
}

static void add_contexts(struct builder *builder)
{
	const struct ledger *ledger = builder->ledger;
	const struct curve *curve =
		device_curve(model_device(builder->model, ledger->device), SERIES_CONTEXTS);
	struct ledger_row *added;

	if (!curve)
		return;
	added = ledger->context_count > 1
			? row(builder, 0, LEDGER_DRIVER, ledger->contexts,
			      "contexts of %lld processes", (long long)ledger->context_count)
			: row(builder, 0, LEDGER_DRIVER, ledger->contexts, "context");
	added->peak = curve_between(curve, 0, UINT64_MAX).high;
	added->series = SERIES_CONTEXTS;
	added->meaning = "What the driver charges the job's processes beyond their allocations: "
			 "its own state, kernels' code and stacks, and rounding.";
}

static void add_accelerator(struct builder *builder)
{
	const struct ledger *ledger = builder->ledger;
	const struct totals *totals = &builder->usage->sources[SOURCE_DRIVER];
	int64_t driver = ledger->sources[SOURCE_DRIVER].used;
	struct ledger_row *added = row(builder, 0, LEDGER_DRIVER, driver, "%s (driver)",
				       vendor_info(ledger->device)->driver_title);

	added->peak = MAX(totals->peak_used, totals->used);
	added->series = SERIES_DRIVER;
	lead_to(added, SOURCE_DRIVER, SCOPE_WITH_SEGMENTS);
	if (builder->in_full) {
		add_modules(builder, LEDGER_DRIVER);
		add_pools(builder, 0);
		lead_to(row(builder, 0, LEDGER_DRIVER,
			    driver - ledger->pools.reserved + ledger->unbacked, "outside pools"),
			SOURCE_DRIVER, 0);
	} else {
		add_pools(builder, 1);
		add_outside_pools(builder);
	}
	add_nested(builder, 1, SOURCE_DRIVER, builder->in_full ? "" : "of these, ");
	if (ledger->rest_of_job)
		row(builder, 0, LEDGER_OTHER, ledger->rest_of_job, "rest of the job");
	add_contexts(builder);
	add_others(builder);
	added = row(builder, 0, LEDGER_UNEXPLAINED, ledger->unexplained, "unexplained");
	added->series = SERIES_UNEXPLAINED;
	added->meaning = ledger->others == UNKNOWN
				 ? "Other processes, and the driver's own use, rounding and cache. "
				   "No call of this job asked for it."
				 : "The driver's own use, rounding and cache. No call of this job "
				   "asked for it, and no other process holds it.";
	row(builder, 0, LEDGER_OTHER, ledger->free, "free")->meaning =
		"What the driver can still hand out.";
	add_borrowed(builder, SOURCE_IMPORTED, "imported (in no total)");
}

static void add_files(struct builder *builder)
{
	static const char meaning[] =
		"Data files that the job maps. Their pages count in RSS once they are read.";
	const struct ledger *ledger = builder->ledger;
	int64_t total = 0, listed = 0;
	struct buf name = { 0 };

	vec_each(file, &ledger->files)
		total += file->mapped;
	if (total)
		row(builder, 0, LEDGER_OTHER, total, "mapped files")->meaning = meaning;
	vec_each(file, &ledger->files) {
		if (!builder->in_full && file - ledger->files.items == MAX_LISTED)
			break;
		name.len = 0;
		file_put_name(&name, model_string(builder->model, file->path));
		row(builder, 1, LEDGER_OTHER, file->mapped, "%s", buf_text(&name))->meaning =
			meaning;
		listed += file->mapped;
	}
	if (total > listed)
		row(builder, 1, LEDGER_OTHER, total - listed, "%zu more",
		    ledger->files.count - MAX_LISTED);
	buf_free(&name);
}

static void add_registered(struct builder *builder)
{
	const struct ledger *ledger = builder->ledger;

	if (ledger->spaces[SPACE_REGISTERED])
		row(builder, 1, LEDGER_RESERVED, ledger->spaces[SPACE_REGISTERED], "registered")
			->meaning = "Memory that the job had already, and asked the driver to pin.";
	if (ledger->registered_tensors)
		row(builder, 2, LEDGER_RESERVED, ledger->registered_tensors, "also in %s",
		    model_has_heap(builder->model) ? "another row" : "tensors")
			->meaning = "These bytes were allocated first and pinned later. The peak "
				    "counts them once.";
}

static const char *estimate_mark(const struct builder *builder, bool rests_on_heap)
{
	return rests_on_heap && model_samples_heap(builder->model) ? " (estimate)" : "";
}

static void add_resident_parts(struct builder *builder)
{
	const struct ledger *ledger = builder->ledger;

	for (int part = 0; part < RESIDENT_PART_COUNT; part++) {
		const struct resident_info *info = &resident_infos[part];
		struct ledger_row *added;

		if (!ledger->resident[part] && part != RESIDENT_HELD &&
		    part != RESIDENT_UNEXPLAINED)
			continue;
		added = row(builder, 1,
			    part == RESIDENT_UNEXPLAINED ? LEDGER_UNEXPLAINED : LEDGER_DRIVER,
			    ledger->resident[part], "%s%s", info->title,
			    estimate_mark(builder, info->rests_on_heap));
		added->meaning = info->meaning;
		if (info->source)
			lead_to(added, info->source, 0);
	}
	row(builder, 1, LEDGER_OTHER, ledger_unsurveyed(ledger), "since the last look")->meaning =
		"RSS is divided up less often than it is read. This is how it has changed since.";
}

static const char *host_noun(unsigned source)
{
	if (source_is_heap(source))
		return "";
	return source_info(source)->from_driver ? " memory"
	       : source == SOURCE_CUSTOM	? " pool"
						: " tensors";
}

static void add_host_source(struct builder *builder, unsigned source)
{
	bool is_pinned = source_info(source)->from_driver;

	if (!builder->usage->sources[source].allocs || source_info(source)->nested)
		return;
	as_used(builder,
		row(builder, 0, is_pinned ? LEDGER_RESERVED : LEDGER_USED,
		    builder->ledger->sources[source].used, "%s%s%s", source_info(source)->title,
		    host_noun(source), estimate_mark(builder, source == SOURCE_HEAP)),
		source);
	if (is_pinned && builder->in_full)
		add_modules(builder, LEDGER_RESERVED);
	if (is_pinned)
		add_registered(builder);
}

/* Tensors stand beside RSS and not inside it: one that was never written takes no pages. */
static void add_host(struct builder *builder)
{
	const struct ledger *ledger = builder->ledger;
	struct ledger_row *rss;

	for (int source = SOURCE_COUNT; source-- > 0;)
		if (!source_is_heap(source))
			add_host_source(builder, source);
	add_host_source(builder, SOURCE_HEAP);
	add_host_source(builder, SOURCE_MMAP);
	add_borrowed(builder, SOURCE_IMPORTED, "imported (in no total)");
	add_borrowed(builder, SOURCE_CUSTOM_NESTED, "custom pool (in no total)");
	add_borrowed(builder, SOURCE_MANAGED, "managed (in no total)");
	add_files(builder);
	rss = ledger->processes > 1 ? row(builder, 0, LEDGER_DRIVER, ledger->rss,
					  "RSS of %u processes", ledger->processes)
				    : row(builder, 0, LEDGER_DRIVER, ledger->rss, "RSS");
	rss->series = SERIES_DRIVER;
	rss->meaning = "Resident pages, as the kernel counts them. Pages that processes share "
		       "count in each.";
	if (ledger->processes && ledger->is_surveyed) {
		add_resident_parts(builder);
	} else if (ledger->processes) {
		row(builder, 1, LEDGER_DRIVER, ledger->anonymous, "private")->meaning =
			"Pages that no file backs: written tensors, the heap, stacks.";
		row(builder, 1, LEDGER_DRIVER, ledger->rss - ledger->anonymous, "files and shared")
			->meaning = "Libraries, mapped files and shared memory, with up to 16 MiB "
				    "of memtop's ring.";
	}
	row(builder, 0, LEDGER_OTHER, ledger->free, "available")->meaning =
		"What the kernel could still give to any process on this machine.";
}

static void build(struct builder builder)
{
	builder.rows->all.count = 0;
	if (builder.ledger->device == DEVICE_HOST)
		add_host(&builder);
	else
		add_accelerator(&builder);
	draw_branches(builder.rows);
}

void ledger_rows(struct ledger_rows *rows, const struct model *model, const struct ledger *ledger,
		 const struct usage *usage)
{
	build((struct builder){ rows, model, ledger, usage, false });
}

void ledger_pool_rows(struct ledger_rows *rows, const struct model *model,
		      const struct ledger *ledger, const struct usage *usage)
{
	build((struct builder){ rows, model, ledger, usage, true });
}
