/* What stands around every view: the header, the tabs, a notice and the footer. */
#include "tui/chrome.h"

#include <stdio.h>

#include "model/names.h"
#include "tui/views.h"

void chrome_put_badge(struct pen *pen, enum paper paper, int key, const char *text)
{
	int end = pen->end;

	if (!pen_put_right(pen, INK_TEXT | BOLD, text))
		return;
	canvas_paper(pen->canvas, (struct rect){ pen->end, pen->y, end - pen->end, 1 }, paper);
	canvas_hotspot(pen->canvas, (struct rect){ pen->end, pen->y, end - pen->end, 1 }, key, 0);
	pen_put_right(pen, INK_TEXT, " ");
}

void chrome_put_part(struct pen *pen, unsigned ink, const char *text)
{
	if (text_width(pen->canvas, text) + 2 <= pen_room(pen))
		pen_printf(pen, ink, "  %s", text);
	else
		pen->end = pen->x;
}

void chrome_begin_header(struct pen *pen, struct rect rect)
{
	canvas_paper(pen->canvas, rect, PAPER_BAR);
	pen_put(pen, INK_ACCENT | BOLD, " memtop");
}

void chrome_put_name(struct pen *pen, struct rect rect, const char *name)
{
	struct pen own =
		pen_take(pen, MIN(text_width(pen->canvas, name) + 2, MAX(rect.width / 4, 12)));

	pen_printf(&own, INK_TEXT | BOLD, "  %s", name);
}

/* With other nodes beside it, a click on it leads back to them. */
static void put_node(const struct whereabouts *where, struct pen *pen, struct rect rect)
{
	struct pen own = pen_take(
		pen, MIN(text_width(pen->canvas, where->node) + 4, MAX(rect.width / 5, 12)));

	if (where->has_peers)
		canvas_hotspot(pen->canvas, (struct rect){ own.x, own.y, pen_room(&own), 1 }, 'R',
			       0);
	pen_put(&own, INK_DIM, " on ");
	pen_put_tail(&own, INK_ACCENT | BOLD, where->node);
}

static void put_state(const struct ui *ui, struct pen *pen)
{
	const struct model *model = ui->source; /* a pause must not hide that it has ended */
	bool has_failed = model->exit.signal || model->exit.code > 0;
	struct buf state = { 0 };

	if (*ui->whereabouts.trouble)
		buf_puts(&state, ui->whereabouts.trouble);
	else if (ui->feed == FEED_BROKEN && !model->exited)
		buf_puts(&state, "collector lost");
	else if (ui->feed == FEED_RECORDING && !model->exited)
		buf_puts(&state, "recording ends");
	else
		prose_job_state(&state, model);
	chrome_put_part(pen,
			(has_failed || ui->feed == FEED_BROKEN || *ui->whereabouts.trouble
				 ? INK_ALERT
			 : model->exited ? INK_TEXT
					 : INK_GOOD) |
				BOLD,
			buf_text(&state));
	chrome_put_part(pen, INK_TEXT, format_clock(model_duration_ns(ui->present)).text);
	buf_free(&state);
}

static void put_progress(const struct ui *ui, struct pen *pen)
{
	const struct timeline *timeline = &ui->present->timeline;
	char text[32];

	if (timeline->paused && !ui->present->ended)
		chrome_put_part(pen, INK_WARNING | BOLD, "stacks paused");
	if (!timeline->steps.count)
		return;
	snprintf(text, sizeof(text), "step %u",
		 timeline->steps.items[timeline->steps.count - 1].last);
	chrome_put_part(pen, INK_TEXT, text);
}

static void draw_header(const struct ui *ui, struct canvas *canvas, struct rect rect)
{
	const struct model *model = ui->present;
	struct pen pen = pen_at(canvas, rect, 0);
	unsigned living = 0;
	char text[64];

	chrome_begin_header(&pen, rect);
	if (*ui->whereabouts.alert)
		chrome_put_badge(&pen, PAPER_WARNING, 'R', ui->whereabouts.alert);
	if (ui->paused.model)
		chrome_put_badge(&pen, PAPER_WARNING, ' ', " FROZEN ");
	snprintf(text, sizeof(text), " %u OOM ", model->verdicts[VERDICT_FAILED]);
	if (model->verdicts[VERDICT_FAILED])
		chrome_put_badge(&pen, PAPER_ALERT, tab_infos[TAB_OOM].key, text);
	snprintf(text, sizeof(text), "%u retried%s ", model->verdicts[VERDICT_RECOVERED],
		 model->verdicts[VERDICT_FAILED] ? "" : " OOM");
	if (model->verdicts[VERDICT_RECOVERED] && pen_room(&pen) > 56)
		pen_put_right(&pen, INK_WARNING, text);

	chrome_put_name(&pen, rect, model_string(model, model->job.name));
	if (ui->whereabouts.node)
		put_node(&ui->whereabouts, &pen, rect);
	if (model->job.label)
		chrome_put_part(&pen, INK_WARNING, model_string(model, model->job.label));
	put_state(ui, &pen);
	put_progress(ui, &pen);
	for (uint32_t id = 1; id < model->processes.count; id++)
		living += !model->processes.items[id].ended;
	snprintf(text, sizeof(text), "pid %u", model->job.pid);
	if (living > 1)
		snprintf(text, sizeof(text), "pid %u +%u", model->job.pid, living - 1);
	if (model->job.pid)
		chrome_put_part(&pen, INK_DIM, text);
	snprintf(text, sizeof(text), "%4s events%s",
		 format_count_short(ui_job_runs(ui) ? ui->event_rate : model->events).text,
		 ui_job_runs(ui) ? "/s" : "");
	chrome_put_part(&pen, INK_DIM, text);
}

static void draw_tabs(const struct ui *ui, struct canvas *canvas, struct rect rect)
{
	struct pen pen = pen_at(canvas, rect, 0);
	int needed = 0;

	for (int tab = 0; tab < TAB_COUNT; tab++)
		needed += (int)strlen(tab_infos[tab].name) + 3;
	for (int tab = 0; tab < TAB_COUNT; tab++) {
		struct rect place = { pen.x, pen.y, 0, rect.height };
		bool is_it = tab == (int)ui->tab;

		pen_printf(&pen, INK_ACCENT, " %c", tab_infos[tab].key);
		if (rect.width >= needed || is_it)
			pen_printf(&pen, is_it ? INK_TEXT | BOLD : INK_DIM, "%s%s ",
				   rect.width >= needed + TAB_COUNT ? " " : "",
				   tab_infos[tab].name);
		place.width = pen.x - place.x;
		canvas_hotspot(canvas, place, tab_infos[tab].key, 0);
		if (is_it)
			canvas_paper(canvas, place, PAPER_ACTIVE);
	}
}

static void draw_notice(const struct ui *ui, struct canvas *canvas, struct rect rect)
{
	struct pen pen = pen_at(canvas, rect, 0);
	const char *first = ui->caveats.all.count ? ui->caveats.all.items[0] : ui_shortfall(ui);

	if (!first)
		return;
	if (ui->caveats.all.count + !!ui_shortfall(ui) > 1 ||
	    text_width(canvas, first) + 3 > rect.width)
		pen_put_right(&pen, INK_DIM, " ? for more");
	pen_printf(&pen, INK_WARNING, " ! %s", first);
}

static int hint_width(const struct canvas *canvas, const struct hint *hint)
{
	return text_width(canvas, hint->label) + text_width(canvas, hint->words) + 3;
}

static void put_hint(struct pen *pen, const struct hint *hint)
{
	int width = hint_width(pen->canvas, hint);

	if (width - 1 > pen_room(pen))
		return;
	canvas_hotspot(pen->canvas, (struct rect){ pen->x, pen->y, width, 1 }, hint->key, 0);
	pen_printf(pen, INK_ACCENT | BOLD, " %s", hint->label);
	pen_printf(pen, INK_DIM, " %s ", hint->words);
}

void chrome_put_hints(struct pen *pen, const struct hint *hints, size_t count, bool ends_in_help)
{
	size_t at_left = count - MIN(count, ends_in_help ? 2u : 0u);
	struct pen right = *pen;

	for (size_t i = at_left; i < count; i++)
		pen->end = MAX(pen->end - hint_width(pen->canvas, &hints[i]), pen->x);
	right.x = pen->end;
	for (size_t i = 0; i < count; i++)
		put_hint(i < at_left ? pen : &right, &hints[i]);
}

void chrome_put_prompt(struct pen *pen, const char *prompt, const char *line)
{
	bool is_wide = pen_room(pen) >= 60;

	pen_put(pen, INK_ACCENT | BOLD, prompt ? prompt : " Go to: ");
	if (is_wide)
		pen_put_right(pen, INK_DIM,
			      prompt ? " enter keeps it, esc clears it "
				     : " 90s, 1:02:03, peak, oom:2, step:7, mark:NAME ");
	pen_put_tail(pen, INK_TEXT | BOLD, line);
	pen_put(pen, INK_ACCENT | BOLD, "_");
}

/* Whether one of the first `count` tables has the key, as the tree has the arrows. */
static bool is_taken(const struct ui *ui, const struct binding *const *tables, size_t count,
		     int key)
{
	for (size_t i = 0; i < count; i++)
		if (binding_for_key(ui, tables[i], key) && view_takes_key(ui, key))
			return true;
	return false;
}

static void draw_hints(const struct ui *ui, struct pen *pen)
{
	const struct view *view = ui->dialog ? ui->dialog : ui_page(ui)->view;
	const struct binding *tables[ARRAY_LEN(view->bindings) + ARRAY_LEN(common_bindings)] = {
		0
	};
	VEC(struct hint) hints = { 0 };

	memcpy(tables, view->bindings, sizeof(view->bindings));
	if (!ui->dialog)
		memcpy(tables + ARRAY_LEN(view->bindings), common_bindings,
		       sizeof(common_bindings));
	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		for (const struct binding *binding = tables[i]; binding && binding->act; binding++)
			if (binding->hint && binding_applies(ui, binding) &&
			    (i >= ARRAY_LEN(view->bindings) ||
			     view_takes_key(ui, binding->keys[0])) &&
			    !is_taken(ui, tables, i, binding->keys[0]))
				*vec_add(&hints) = (struct hint){ binding->keys[0], binding->label,
								  binding->hint };
	/* The way back matters more than the view's lesser keys, so it comes second. */
	for (size_t i = 2; i < hints.count && !ui->dialog; i++) {
		struct hint back = hints.items[i];

		if (back.key == PRESS_ESCAPE && (ui->trail.count || ui_is_in_the_past(ui) ||
						 ui->pid || ui->whereabouts.has_peers)) {
			vec_remove(&hints, i);
			*vec_insert(&hints, 1) = back;
		}
	}
	chrome_put_hints(pen, hints.items, hints.count, !ui->dialog);
	vec_free(&hints);
}

static void draw_footer(struct ui *ui, struct canvas *canvas, struct rect rect)
{
	struct pen pen = pen_at(canvas, rect, 0);

	canvas_paper(canvas, rect, PAPER_BAR);
	if (ui->typing) {
		const char *prompt = ui->tab == TAB_LOG ? " Search: " : " Filter: ";

		chrome_put_prompt(&pen, ui->typing == TYPING_WHEN ? NULL : prompt,
				  buf_text(typed_line(ui)));
	} else if (ui->message.len && ui->now_ns < ui->message_until_ns) {
		pen_printf(&pen, INK_WARNING | BOLD, " %s", buf_text(&ui->message));
	} else {
		draw_hints(ui, &pen);
	}
}

void chrome_draw(struct ui *ui, struct canvas *canvas, const struct screen_layout *layout)
{
	draw_header(ui, canvas, layout->header);
	draw_tabs(ui, canvas, layout->tabs);
	draw_notice(ui, canvas, layout->notice);
	strip_draw(ui, canvas, layout->strip);
	draw_footer(ui, canvas, layout->footer);
}
