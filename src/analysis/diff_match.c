#include "analysis/diff_match.h"

#include "util/text.h"

#define MAX_LINE_SHIFT 200 /* for a line whose text has changed too, or is not known */

/* What must agree, besides the device, the pool, the function and the operator. */
enum likeness {
	SAME_PATH = 1,
	SAME_FILE_NAME = 2,
	SAME_LINE = 4,
	SAME_TEXT = 8,
	SAME_CALLS = 16,
};

static const unsigned within_a_run[] = { SAME_PATH | SAME_LINE | SAME_CALLS };

/* Each pairs what those before it left over. */
static const unsigned across_runs[] = {
	SAME_PATH | SAME_TEXT | SAME_CALLS,	 /* lines were added above it */
	SAME_FILE_NAME | SAME_TEXT | SAME_CALLS, /* it is installed elsewhere */
	SAME_TEXT | SAME_CALLS,			 /* the file was renamed */
	SAME_FILE_NAME | SAME_TEXT,		 /* the library that it calls was upgraded */
	SAME_PATH | SAME_CALLS,			 /* the line was edited, or is not recorded */
	SAME_FILE_NAME | SAME_CALLS,
	SAME_FILE_NAME | SAME_LINE,
};

struct suitor {
	uint64_t look;
	int side;
	uint32_t line;
	size_t index;
};

struct matching {
	struct match_side *sides;
	uint32_t *renamed; /* by the earlier run's string of a file: the later's, or 0 */
	struct buf text;
	VEC(struct suitor) suitors;
};

static uint32_t file_of(const struct match_side *side, size_t index)
{
	const struct holder *holder = &side->holders.all.items[index];
	const struct frame *frame = defs_frame(&side->model->defs, holder->site.frame);
	uint32_t file = frame->file ? frame->file : frame->module;

	if (holder->key.kind == TALLY_MAPPED_FILE)
		file = holder->key.stack;
	return file < side->model->defs.strings.count ? file : 0;
}

/* As the later run has it, if that is known. */
static const char *path_of(const struct matching *matching, int side, size_t index)
{
	uint32_t file = file_of(&matching->sides[side], index);

	if (side == DIFF_BEFORE && matching->renamed[file])
		return model_string(matching->sides[DIFF_AFTER].model, matching->renamed[file]);
	return model_string(matching->sides[side].model, file);
}

/* A hash of the chosen parts, or 0 if the site lacks one. */
static uint64_t look_of(struct matching *matching, int side, size_t index, unsigned likeness)
{
	const struct holder *holder = &matching->sides[side].holders.all.items[index];
	const struct defs *defs = &matching->sides[side].model->defs;
	const struct frame *frame = defs_frame(defs, holder->site.frame);
	const struct frame *aten_op = defs_frame(defs, holder->site.aten_op);
	const char *path = path_of(matching, side, index);
	const char *source = frame_source(defs, frame);
	struct buf *text = &matching->text;

	if ((likeness & SAME_TEXT) && !source)
		return 0;
	text->len = 0;
	buf_printf(text, "%u %s %d %u\n", holder->key.device, holder_pool(holder).text,
		   holder->site.is_other, likeness & SAME_LINE ? frame->line : 0);
	if (likeness & (SAME_PATH | SAME_FILE_NAME))
		buf_printf(text, "%s\n", likeness & SAME_PATH ? path : path_base(path));
	if (likeness & SAME_TEXT)
		buf_printf(text, "%s\n", source);
	if (holder->site.frame)
		frame_put_function(text, defs, frame);
	if (likeness & SAME_CALLS) {
		site_put_calls(text, defs, holder->site, "\n");
		buf_puts(text, defs_string(defs, aten_op->function)); /* which overload */
	}
	frame_put_operator(text, defs, aten_op);
	return hash_bytes(text->data, text->len) | 1;
}

static int compare_suitors(const void *left, const void *right)
{
	const struct suitor *a = left, *b = right;

	if (a->look != b->look)
		return COMPARE(a->look, b->look);
	if (a->side != b->side)
		return COMPARE(a->side, b->side);
	return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->index, b->index);
}

static uint32_t distance(const struct suitor *a, const struct suitor *b)
{
	return MAX(a->line, b->line) - MIN(a->line, b->line);
}

static void join(struct matching *matching, size_t before, size_t after, unsigned likeness)
{
	uint32_t *renamed = &matching->renamed[file_of(&matching->sides[DIFF_BEFORE], before)];

	matching->sides[DIFF_BEFORE].partners[before] = after;
	matching->sides[DIFF_AFTER].partners[after] = before;
	/* A line that stayed as it was shows where the edited ones of its file have gone. */
	if ((likeness & SAME_TEXT) && !*renamed)
		*renamed = file_of(&matching->sides[DIFF_AFTER], after);
}

/* Lines keep their order when code is edited. The longer list skips those that fit worst. */
static void pair(struct matching *matching, const struct suitor *before, const struct suitor *after,
		 const struct suitor *end, unsigned likeness)
{
	const struct suitor *middle = after;

	while (before < middle && after < end) {
		if (middle - before > end - after &&
		    distance(before + 1, after) < distance(before, after)) {
			before++;
		} else if (middle - before < end - after &&
			   distance(before, after + 1) < distance(before, after)) {
			after++;
		} else {
			if ((likeness & SAME_TEXT) || distance(before, after) <= MAX_LINE_SHIFT)
				join(matching, before->index, after->index, likeness);
			before++;
			after++;
		}
	}
}

static void match_by(struct matching *matching, unsigned likeness)
{
	const struct suitor *end;

	matching->suitors.count = 0;
	for (int side = 0; side < DIFF_SIDES; side++) {
		const struct match_side *own = &matching->sides[side];

		for (size_t i = 0; i < own->holders.all.count; i++) {
			const struct holder *holder = &own->holders.all.items[i];
			uint64_t look;

			if (own->partners[i] == NO_MATCH &&
			    (look = look_of(matching, side, i, likeness)))
				*vec_add(&matching->suitors) = (struct suitor){
					look, side,
					defs_frame(&own->model->defs, holder->site.frame)->line, i
				};
		}
	}
	if (!matching->suitors.count)
		return;
	vec_sort(&matching->suitors, compare_suitors);
	end = matching->suitors.items + matching->suitors.count;
	for (const struct suitor *first = matching->suitors.items, *next; first < end;
	     first = next) {
		const struct suitor *after = first;

		for (next = first; next < end && next->look == first->look; next++)
			after += next->side == DIFF_BEFORE;
		pair(matching, first, after, next, likeness);
	}
}

/* DEVICE_HOST if there is none, or several. */
static unsigned only_accelerator(const struct holders *holders)
{
	unsigned found = DEVICE_HOST;

	vec_each(holder, &holders->all) {
		if (holder->key.device == DEVICE_HOST)
			continue;
		if (found != DEVICE_HOST && found != holder->key.device)
			return DEVICE_HOST;
		found = holder->key.device;
	}
	return found;
}

static bool is_one_run(const struct match_side sides[DIFF_SIDES])
{
	const struct model *before = sides[DIFF_BEFORE].model, *after = sides[DIFF_AFTER].model;

	return before == after || (before->job.pid && before->job.pid == after->job.pid &&
				   before->job.started_unix_ns == after->job.started_unix_ns);
}

/* A scheduler gives each run whichever card is free. */
static void match_devices(struct match_side sides[DIFF_SIDES])
{
	unsigned before = only_accelerator(&sides[DIFF_BEFORE].holders),
		 after = only_accelerator(&sides[DIFF_AFTER].holders);

	if (before == DEVICE_HOST || after == DEVICE_HOST)
		return;
	vec_each(holder, &sides[DIFF_BEFORE].holders.all)
		if (holder->key.device == before)
			holder->key.device = after;
}

void diff_match(struct match_side sides[DIFF_SIDES])
{
	const unsigned *passes = is_one_run(sides) ? within_a_run : across_runs;
	size_t pass_count = is_one_run(sides) ? ARRAY_LEN(within_a_run) : ARRAY_LEN(across_runs);
	struct matching matching = {
		sides, xcalloc(sides[DIFF_BEFORE].model->defs.strings.count + 1, sizeof(uint32_t))
	};

	if (!is_one_run(sides))
		match_devices(sides);
	for (int side = 0; side < DIFF_SIDES; side++) {
		sides[side].partners = xcalloc(sides[side].holders.all.count + 1, sizeof(size_t));
		for (size_t i = 0; i < sides[side].holders.all.count; i++)
			sides[side].partners[i] = NO_MATCH;
	}
	for (size_t i = 0; i < pass_count; i++)
		match_by(&matching, passes[i]);
	free(matching.renamed);
	buf_free(&matching.text);
	vec_free(&matching.suitors);
}
