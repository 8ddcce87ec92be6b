/* Spans, steps and marks in the text report. */
#include "export/text_parts.h"

#define ROWS_LISTED 12
#define MARKS_LISTED 8
#define STEPS_AT_EACH_END 3

/* The spans of one name and depth. Each figure is the highest of any process. */
struct row {
	struct phase first;
	size_t count, processes;
	uint64_t total_ns;
	int64_t peak, growth;
	bool unfinished;
};

struct rows {
	VEC(struct row) all;
};

static int compare_kinds(const void *left, const void *right)
{
	const struct phase *a = left, *b = right;

	if (a->name != b->name)
		return COMPARE(a->name, b->name);
	if (a->depth != b->depth)
		return COMPARE(a->depth, b->depth);
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->start_ns, b->start_ns);
}

static int compare_rows(const void *left, const void *right)
{
	const struct phase *a = &((const struct row *)left)->first;
	const struct phase *b = &((const struct row *)right)->first;

	if (a->start_ns != b->start_ns)
		return COMPARE(a->start_ns, b->start_ns);
	return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->name, b->name);
}

static bool is_alike(const struct phase *a, const struct phase *b)
{
	return a->name == b->name && a->depth == b->depth;
}

static void add_process(struct rows *rows, const struct row *own)
{
	struct row *row = rows->all.count ? &rows->all.items[rows->all.count - 1] : NULL;

	if (!row || !is_alike(&row->first, &own->first)) {
		*vec_add(&rows->all) = *own;
		return;
	}
	row->first.start_ns = MIN(row->first.start_ns, own->first.start_ns);
	row->processes++;
	row->count = MAX(row->count, own->count);
	row->total_ns = MAX(row->total_ns, own->total_ns);
	row->peak = MAX(row->peak, own->peak);
	row->growth = MAX(row->growth, own->growth);
	row->unfinished |= own->unfinished;
}

static void find_rows(struct rows *rows, const struct model *model, uint32_t pid, enum side side)
{
	struct phases phases = { 0 };

	phases_list(&phases, model, pid);
	vec_sort(&phases.all, compare_kinds);
	for (size_t i = 0; i < phases.all.count;) {
		struct row own = { phases.all.items[i], .processes = 1 };

		for (; i < phases.all.count && is_alike(&phases.all.items[i], &own.first) &&
		       phases.all.items[i].pid == own.first.pid;
		     i++) {
			const struct phase *phase = &phases.all.items[i];

			own.count++;
			own.total_ns += phase->end_ns - phase->start_ns;
			own.peak = MAX(own.peak, phase->sides[side].peak);
			own.growth += phase->sides[side].end - phase->sides[side].start;
			own.unfinished |= phase->unfinished;
		}
		add_process(rows, &own);
	}
	vec_sort(&rows->all, compare_rows);
	vec_free(&phases.all);
}

static void put_figures(struct writer *writer, uint64_t start_ns, uint64_t took_ns, int64_t peak,
			int64_t growth)
{
	buf_printf(&writer->line, "  %9s %9s %10s %10s  ", format_instant(start_ns).text,
		   format_duration(took_ns).text, format_bytes(peak).text,
		   format_change(growth).text);
}

static void put_rows(struct writer *writer, const struct rows *rows)
{
	int64_t earlier = 0;

	for (size_t i = 0; i < MIN(rows->all.count, ROWS_LISTED); i++) {
		const struct row *row = &rows->all.items[i];

		put_figures(writer, row->first.start_ns, row->total_ns, row->peak, row->growth);
		buf_printf(&writer->line, "%*s%s", 2 * (int)MIN(row->first.depth, 8), "",
			   model_string(writer->model, row->first.name));
		if (row->count > 1)
			buf_printf(&writer->line, " x%zu", row->count);
		buf_puts(&writer->line, row->unfinished ? " (unfinished)" : "");
		if (row->processes > 1)
			buf_printf(&writer->line, "  (highest of %zu processes)", row->processes);
		else if (writer->model->processes.count > 2)
			buf_printf(&writer->line, "  (pid %u)", row->first.pid);
		writer_end_line(writer);
	}
	if (rows->all.count > ROWS_LISTED)
		writer_line(writer, "  (%zu more kinds of span, which --json has)",
			    rows->all.count - ROWS_LISTED);
	vec_each(sum, &writer->model->timeline.sums)
		earlier += sum->count;
	if (earlier && rows->all.count)
		writer_line(writer, "  (without the job's %s earlier spans, which --json sums up)",
			    format_count(earlier).text);
}

static void put_steps(struct writer *writer, size_t count, enum side side)
{
	for (size_t i = 0; i < count; i++) {
		const struct step *step = &writer->model->timeline.steps.items[i];
		struct swing swing = step->sides[side];

		if (i == STEPS_AT_EACH_END && i + STEPS_AT_EACH_END < count)
			writer_line(writer, "  %9s", "...");
		if (!step->closed || (i >= STEPS_AT_EACH_END && i + STEPS_AT_EACH_END < count))
			continue;
		put_figures(writer, step->start_ns, step->end_ns - step->start_ns, swing.peak,
			    swing.end - swing.start);
		writer_line(writer, "step %u", step->first);
	}
}

/* The newest of each name, since that is the one which --at finds. */
static void put_marks(struct writer *writer)
{
	const struct model *model = writer->model;
	const struct mark *listed[MARKS_LISTED];
	size_t count = 0;
	bool has_more = false;

	for (size_t i = model->timeline.marks.count; i-- > 0 && !has_more;) {
		const struct mark *mark = &model->timeline.marks.items[i];
		bool is_new = mark->kind != MARK_INIT && mark->kind != MARK_FINALIZE;

		for (size_t k = 0; k < count && is_new; k++)
			is_new = strcmp(mark_text(model, listed[k]), mark_text(model, mark)) != 0;
		has_more = is_new && count == MARKS_LISTED;
		if (is_new && !has_more)
			listed[count++] = mark;
	}
	if (!count)
		return;
	writer_end_line(writer);
	writer_line(writer, "%s, for --at mark:NAME:", has_more ? "The latest marks" : "Marks");
	while (count-- > 0)
		writer_line(writer, "  %9s  %s", format_instant(listed[count]->time_ns).text,
			    mark_text(model, listed[count]));
}

void text_timeline(struct writer *writer, const struct report *report)
{
	const struct timeline *timeline = &writer->model->timeline;
	enum side side = model_main_side(writer->model);
	size_t steps = report->pid ? 0 : timeline->steps.count;
	struct rows rows = { 0 };

	find_rows(&rows, writer->model, report->pid, side);
	if (rows.all.count || (steps && timeline->steps.items[0].closed)) {
		writer_end_line(writer);
		writer_line(writer, "Spans and steps, with what one process held on %s:",
			    side == SIDE_HOST ? "the host" : "its accelerators");
		writer_line(writer, "  %9s %9s %10s %10s", "START", "TOOK", "PEAK", "GROWTH");
	}
	put_rows(writer, &rows);
	put_steps(writer, steps, side);
	put_marks(writer);
	vec_free(&rows.all);
}
