/* Every incident, recovered or not. */
#include <stdio.h>

#include "model/names.h"
#include "tui/columns.h"
#include "tui/views.h"
#include "tui/widgets.h"

static const struct incident *incident_of(const struct cell_of *of)
{
	return model_incident(of->ui->model, of->row->index);
}

static void update(struct ui *ui, struct page *page)
{
	vec_each(incident, &ui->model->incidents) {
		struct tally_key key = { .stack = incident->first.stack,
					 .device = incident->first.device };

		if (ui_is_of_focus(ui, ui->model, incident->first.process) &&
		    filter_keeps(&ui->filter, ui->model, &key))
			*vec_add(&page->rows) = (struct row){
				{ incident->number, key,
				  site_of(ui->sites, &ui->model->defs, key.stack) },
				.index = incident->number,
			};
	}
	page->scope.device = ANY_DEVICE;
	sort_rows(ui, page, 0);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const uint32_t *verdicts = ui->model->verdicts;
	size_t all = model_incident_count(ui->model);
	struct buf summary = { 0 };
	int spare;

	buf_printf(&summary, "%s%u failed, %u cured by a retry", ui->pid ? "whole job: " : "",
		   verdicts[VERDICT_FAILED], verdicts[VERDICT_RECOVERED]);
	if (all > ui->model->incidents.count)
		buf_printf(&summary, ", %zu no longer listed", all - ui->model->incidents.count);
	draw_trail(ui, page, canvas, rect_take_top(&rect, 1), buf_text(&summary));
	buf_free(&summary);
	if (!ui_row(ui)) {
		draw_explanation(canvas, rect,
				 all && ui->filter.text.len ? why_no_stacks(ui)
				 : all ? "No OOM of this process is listed. a shows all processes."
				       : "The driver has refused no request. One that it does is "
					 "listed here, whether or not a retry cures it.");
		return;
	}
	spare = rect.height - (int)MIN(page->rows.count + 1, (size_t)MAX(rect.height / 4, 5));
	if (spare >= 14)
		draw_incident(ui, canvas, rect_take_bottom(&rect, spare),
			      model_incident(ui->model, ui_row(ui)->index), false);
	draw_table(ui, page, canvas, rect);
}

static int64_t number_value(const struct cell_of *of)
{
	return of->row->index;
}

static void draw_number(const struct cell_of *of, struct pen *pen)
{
	pen_put_right(pen, INK_TEXT | BOLD, format_count(of->row->index).text);
}

static void draw_time(const struct cell_of *of, struct pen *pen)
{
	pen_put_right(pen, INK_TEXT, format_clock(incident_of(of)->first.time_ns).text);
}

static int64_t asked_value(const struct cell_of *of)
{
	return incident_of(of)->requested;
}

static void draw_asked(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, INK_TEXT | BOLD,
		  incident_is_kill(incident_of(of)) ? UNKNOWN : asked_value(of));
	if (incident_is_lower_bound(incident_of(of)))
		pen_put_right(pen, INK_DIM, pen->canvas->is_ascii ? ">" : "≥");
	else if (incident_is_rounded(incident_of(of)))
		pen_put_right(pen, INK_DIM, "~");
}

static int64_t outcome_value(const struct cell_of *of)
{
	return incident_of(of)->verdict;
}

static void draw_outcome(const struct cell_of *of, struct pen *pen)
{
	static const char *const words[VERDICT_COUNT] = { "retrying", "recovered", "FAILED" };

	pen_put(pen, outcome_value(of) == VERDICT_FAILED ? INK_ALERT | BOLD : INK_WARNING,
		incident_is_kill(incident_of(of)) ? "KILLED" : words[outcome_value(of)]);
}

static void draw_cause(const struct cell_of *of, struct pen *pen)
{
	const struct cause *cause =
		diagnoses_find(&of->ui->diagnoses, of->ui->sites, of->ui->model, incident_of(of));

	pen_printf(pen, cause->id == CAUSE_UNKNOWN ? INK_DIM : INK_TEXT, "%s%s",
		   cause_title(cause->id),
		   cause->is_certain || cause->id == CAUSE_UNKNOWN ? "" : "?");
}

static int64_t refusals_value(const struct cell_of *of)
{
	return incident_of(of)->failures;
}

static void draw_refusals(const struct cell_of *of, struct pen *pen)
{
	pen_put_right(pen, INK_DIM, format_count_short(refusals_value(of)).text);
}

static void draw_process(const struct cell_of *of, struct pen *pen)
{
	struct buf text = { 0 };

	prose_process(&text, of->ui->model, incident_of(of)->first.process);
	pen_put(pen, INK_DIM, buf_text(&text));
	buf_free(&text);
}

static void explore(struct ui *ui, int key)
{
	(void)key;
	explore_incident(ui, ui_row(ui)->index);
}

static void show_panel(struct ui *ui, int key)
{
	(void)key;
	oom_panel_show(ui, model_incident(ui->model, ui_row(ui)->index));
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "explore",
	  "see Stacks and Pools as they were then",
	  explore,
	  ui_has_row },
	{ { 'i' }, "i", "panel", "show the incident's panel", show_panel, ui_has_row },
	{ { 'd' },
	  "d",
	  "details",
	  "all the findings, and the largest and newest blocks",
	  act_toggle_findings,
	  ui_has_row },
	{ { 'w' }, "w", "save", NULL, act_save_report, ui_has_row },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&(const struct column){ "OOM", 5, 0, false, draw_number, number_value },
	&(const struct column){ "TIME", 11, 96, false, draw_time },
	&device_column,
	&(const struct column){ "ASKED", BYTES_WIDTH + 1, 0, false, draw_asked, asked_value },
	&(const struct column){ "OUTCOME", 9, 0, true, draw_outcome, outcome_value },
	&(const struct column){ "CAUSE", 16, 60, true, draw_cause },
	&(const struct column){ "REFUSALS", 9, 140, false, draw_refusals, refusals_value },
	&(const struct column){ "PROCESS", 21, 130, true, draw_process },
	&where_column,
	NULL,
};

const struct view ooms_view = {
	"OOM", update, draw, columns, { bindings, table_bindings }, .spans_run = true
};
