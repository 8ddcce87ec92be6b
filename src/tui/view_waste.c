/* Sites that hold memory for nothing, by how far the peak would fall. */
#include "analysis/waste_words.h"
#include "model/names.h"
#include "tui/op_views.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define USUAL_ADVICE_ROWS 6
#define ROWS_MEASURED 50

bool ui_has_ops(const struct ui *ui)
{
	return model_has_ops(ui->present);
}

void act_show_waste(struct ui *ui, int key)
{
	(void)key;
	ui_switch(ui, TAB_STEPS);
	ui_reform(ui, &waste_view);
}

static const struct waste *waste_of(const struct ui *ui, const struct row *row)
{
	return &ui->ops.wastes.all.items[row->index];
}

static void update(struct ui *ui, struct page *page)
{
	struct wastes *wastes = &ui->ops.wastes;

	page->scope.device = ANY_DEVICE;
	wastes_find(wastes, ui->sites, ui->model, ui->pid);
	vec_each(waste, &wastes->all) {
		struct row row = { waste->holder, .index = waste - wastes->all.items };

		if (waste->is_minor || waste->is_repeat ||
		    !filter_keeps(&ui->filter, ui->model, &waste->holder.key))
			continue;
		row.holder.identity = waste->site;
		*vec_add(&page->rows) = row;
	}
	sort_rows(ui, page, 0);
}

static int paragraph_rows(struct canvas *canvas, int width, struct buf *text)
{
	return canvas_paragraph(canvas, (struct rect){ .width = width }, INK_TEXT, buf_text(text));
}

static void draw_totals(struct ui *ui, struct canvas *canvas, struct rect *rect)
{
	const struct wastes *wastes = &ui->ops.wastes;
	const struct device_waste *device = wastes_on_device(wastes, ui_row(ui)->holder.key.device);
	struct buf text = { 0 };

	if (device)
		device_waste_put(&text, device);
	if (wastes->withheld)
		buf_puts(&text, " Devices where events were lost are not judged.");
	canvas_paragraph(canvas,
			 rect_inset(rect_take_top(rect, rect->height < 9    ? 0
							: rect->width < 130 ? 2
									    : 1),
				    1, 0),
			 INK_DIM, buf_text(&text));
	buf_free(&text);
}

/* The most that any of the first rows needs, so that the list does not jump with the selection. */
static int advice_height(struct ui *ui, struct canvas *canvas, int width)
{
	const struct page *page = ui_page(ui);
	struct buf text = { 0 };
	struct wording wording = { &text, ui->model, ui->sites };
	int most = 0;

	for (size_t i = 0; i < MIN(page->rows.count, ROWS_MEASURED); i++) {
		int rows;

		text.len = 0;
		waste_put_evidence(wording, waste_of(ui, &page->rows.items[i]));
		rows = paragraph_rows(canvas, width - 4, &text);
		text.len = 0;
		waste_put_advice(wording, waste_of(ui, &page->rows.items[i]));
		rows += paragraph_rows(canvas, width - 4, &text);
		most = MAX(most, rows);
	}
	buf_free(&text);
	return most + 2;
}

static void draw_advice(struct ui *ui, struct canvas *canvas, struct rect *rect)
{
	const struct waste *waste = waste_of(ui, ui_row(ui));
	const struct device_waste *device =
		wastes_on_device(&ui->ops.wastes, waste->holder.key.device);
	int wanted = advice_height(ui, canvas, rect->width), height = MIN(wanted, rect->height / 2);
	struct rect box = rect_take_bottom(rect, height > 2 ? height : 0);
	struct rect inside = rect_inset(canvas_box(canvas, box, INK_FAINT, false), 1, 0);
	struct pen title = pen_at(canvas, rect_inset(box, 1, 0), 0);
	struct buf evidence = { 0 }, advice = { 0 };
	int spare;

	waste_put_evidence((struct wording){ &evidence, ui->model, ui->sites }, waste);
	waste_put_advice((struct wording){ &advice, ui->model, ui->sites }, waste);
	pen_printf(&title, INK_WARNING | BOLD, " %s ", waste_kinds_name(waste->kinds).text);
	if (waste->saving)
		pen_printf(&title, INK_TEXT | BOLD, " The %s would fall by %s%s ",
			   device_waste_peak_name(device),
			   device && device->has_doubts ? "at least " : "",
			   format_bytes(waste->saving).text);
	else
		pen_put(&title, INK_DIM, " This alone would not lower the peak ");
	if (waste->repeats)
		pen_printf(&title, INK_DIM, "(also on %u more device%s) ", waste->repeats,
			   waste->repeats == 1 ? "" : "s");
	spare = inside.height - paragraph_rows(canvas, inside.width, &advice);
	canvas_paragraph(
		canvas,
		rect_take_top(&inside, CLAMP(paragraph_rows(canvas, inside.width, &evidence), 0,
					     MAX(spare, 0))),
		INK_TEXT, buf_text(&evidence));
	canvas_paragraph(canvas, inside, INK_GOOD, buf_text(&advice));
	buf_free(&evidence);
	buf_free(&advice);
}

static const char *why_empty(const struct ui *ui)
{
	if (ui->ops.wastes.why_not)
		return ui->ops.wastes.why_not;
	if (ui->filter.text.len)
		return why_no_stacks(ui);
	vec_each(device, &ui->ops.wastes.devices)
		if (device->has_doubts)
			return "No waste was found in the blocks that could be judged. Those that "
			       "were there outside --steps, in a pause or during compiled code "
			       "have no verdict.";
	return "No block of any size is made early, freed late, left idle or never read.";
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	draw_forms(ui, page, canvas, &rect, "");
	if (!ui_row(ui)) {
		draw_explanation(canvas, rect, why_empty(ui));
		return;
	}
	draw_totals(ui, canvas, &rect);
	draw_source_below(ui, canvas, &rect, page->most_rows + 2 + USUAL_ADVICE_ROWS,
			  ui_row(ui)->holder.site.frame);
	draw_advice(ui, canvas, &rect);
	draw_table(ui, page, canvas, rect);
}

static const struct waste *shown(const struct cell_of *of)
{
	return waste_of(of->ui, of->row);
}

static int64_t rank_value(const struct cell_of *of)
{
	return -(int64_t)of->row->index; /* they come by their saving */
}

static void draw_saving(const struct cell_of *of, struct pen *pen)
{
	if (shown(of)->saving)
		put_bytes(pen, INK_TEXT | BOLD, shown(of)->saving);
	else
		pen_put_right(pen, INK_FAINT, "·");
}

static void draw_share(const struct cell_of *of, struct pen *pen)
{
	const struct device_waste *device =
		wastes_on_device(&of->ui->ops.wastes, of->row->holder.key.device);

	put_bar(pen, INK_WARNING, shown(of)->saving, device ? device->peak : 0);
}

static void kind_text(const struct cell_of *of, struct buf *out)
{
	buf_puts(out, waste_kind_name(shown(of)->kind));
}

static void draw_kind(const struct cell_of *of, struct pen *pen)
{
	pen_put(pen, shown(of)->kind == WASTE_IDLE ? INK_TEXT : INK_WARNING,
		waste_kind_name(shown(of)->kind));
}

static int64_t largest_value(const struct cell_of *of)
{
	return shown(of)->counts[shown(of)->kind].largest;
}

static void draw_largest(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, INK_TEXT, largest_value(of));
}

static int64_t times_value(const struct cell_of *of)
{
	return shown(of)->counts[shown(of)->kind].stretches;
}

static void draw_times(const struct cell_of *of, struct pen *pen)
{
	put_number(pen, times_value(of));
}

static void draw_device(const struct cell_of *of, struct pen *pen)
{
	pen_put(pen, INK_DIM, device_name(of->row->holder.key.device).text);
	pen_put(pen, INK_DIM, shown(of)->repeats ? "+" : "");
}

static bool has_devices(const struct cell_of *of)
{
	return of->ui->ops.wastes.devices.count > 1;
}

static void draw_where(const struct cell_of *of, struct pen *pen)
{
	put_site_of_operator(of->ui, pen, of->row->holder.site, shown(of)->name);
}

static void open_waste(struct ui *ui, int key)
{
	const struct waste *waste = waste_of(ui, ui_row(ui));
	struct buf crumb = { 0 };

	site_put_line(&crumb, &ui->model->defs, waste->holder.site);
	if (key == PRESS_ENTER)
		ui_open(ui, &site_lives_view, buf_text(&crumb))->subject = waste->site;
	else
		open_frames(ui, waste->holder.key.stack, buf_text(&crumb));
	buf_free(&crumb);
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "blocks",
	  "list the site's blocks, the freed ones too",
	  open_waste,
	  ui_has_row },
	{ { 'f' }, "f", "frames", "open the site's stack", open_waste, ui_has_row },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&(const struct column){ "SAVES", BYTES_WIDTH, 0, false, draw_saving, rank_value },
	&(const struct column){ "OF PEAK", 10, 110, true, draw_share },
	&(const struct column){ "KIND", 7, 0, true, draw_kind, .text = kind_text },
	&(const struct column){ "LARGEST", BYTES_WIDTH, 66, false, draw_largest, largest_value },
	&(const struct column){ "TIMES", 7, 90, false, draw_times, times_value },
	&(const struct column){ "DEVICE", 7, 0, true, draw_device, .applies = has_devices },
	&(const struct column){ "WHERE", 0, 0, true, draw_where },
	NULL,
};

const struct view waste_view = {
	"Waste", update, draw, columns, { bindings, steps_tab_bindings, table_bindings }, true
};
