/* The driver by module and page type, against each framework's pool. */
#include <stdio.h>

#include "model/names.h"
#include "tui/columns.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define LABEL_WIDTH 27
#define MIN_CHART_ROWS 6

static const struct ledger_row *entry_of(const struct ui *ui, const struct row *row)
{
	return &ui->ledger_rows.all.items[row->index];
}

static const char owner_meaning[] =
	"What it is for: the job's own label, or else what its stack suggests.";

static bool is_owner(const struct ledger_row *entry)
{
	return entry->meaning == owner_meaning && *entry->branches;
}

/* "huge pages" stands under several modules, and the curve's name tells those apart. */
static uint64_t identify(const struct ledger_row *entry)
{
	return (hash_bytes(entry->label, strlen(entry->label)) + 2 * (uint64_t)entry->series +
		4 * is_owner(entry)) |
	       1;
}

static void add_owners(struct ledger_rows *rows, struct prints *prints, const struct model *model,
		       const struct moment *moment, struct scope scope)
{
	struct ledger_row row = { "in use, by owner", .part = LEDGER_OTHER,
				  .peak = UNKNOWN,    .series = NO_SERIES,
				  .scope = scope,     .meaning = owner_meaning };
	struct owners owners = { 0 };

	owners_find(&owners, &prints->owners, model, moment, scope);
	vec_each(owner, &owners.all)
		row.bytes += owner->amount.bytes;
	if (owners.all.count)
		*vec_add(&rows->all) = row;
	vec_each(owner, &owners.all) {
		snprintf(row.label, sizeof(row.label), "%s", owner->name);
		row.branches[0] = owner + 1 < owners.all.items + owners.all.count ? '+' : '`';
		row.bytes = owner->amount.bytes;
		row.part = LEDGER_USED;
		*vec_add(&rows->all) = row;
	}
	owners_free(&owners);
}

static void subtract_baseline(struct ui *ui, struct page *page)
{
	struct ledger_rows before = { 0 };
	struct ledger ledger;

	ledger_compute(&ledger, ui->baseline.kept.model, &ui->baseline.moment, page->scope);
	ui_find_ledger_rows(ui, &before, ui->baseline.kept.model, &ledger, true);
	add_owners(&before, &ui->baseline.prints, ui->baseline.kept.model, &ui->baseline.moment,
		   page->scope);
	vec_each(row, &page->rows) {
		int64_t now = entry_of(ui, row)->bytes, then = 0;

		vec_each(entry, &before.all)
			if (identify(entry) == row->holder.identity)
				then = entry->bytes;
		row->holder.amount.change =
			now == UNKNOWN || then == UNKNOWN ? UNKNOWN : now - then;
	}
	vec_free(&before.all);
	ledger_free(&ledger);
}

static void update(struct ui *ui, struct page *page)
{
	int index = ui_device_index(ui);

	page->scope = (struct scope){ ui->device, ui->pid };
	if (index < 0)
		return;
	ui_find_ledger_rows(ui, &ui->ledger_rows, ui->model, &ui->ledgers[index], true);
	add_owners(&ui->ledger_rows, ui->prints, ui->model, &ui->moment, page->scope);
	vec_each(entry, &ui->ledger_rows.all) {
		struct row *row = vec_add(&page->rows);

		row->holder.identity = identify(entry);
		row->holder.amount.bytes = ledger_row_bytes(ui, entry);
		row->index = entry - ui->ledger_rows.all.items;
		/* The host is mostly not the job's, and bars against its capacity would all be
		 * empty. */
		if (ui->device != DEVICE_HOST || strcmp(entry->label, "available") != 0)
			page->total.bytes = MAX(page->total.bytes, entry->bytes);
	}
	if (ui->device != DEVICE_HOST)
		page->total.bytes = MAX(page->total.bytes, ui->ledgers[index].capacity);
	if (ui->baseline.kept.model)
		subtract_baseline(ui, page);
}

static void draw_selected(const struct ui *ui, struct canvas *canvas, struct rect rect,
			  const struct ledger_row *entry)
{
	struct chart chart = ui_chart(ui, ui->device);

	if (entry->series != NO_SERIES) {
		chart.title = entry->label;
		chart.warning = (struct figure){ "" };
		chart.plots[0] =
			(struct plot){ NULL, entry->series, ink_of_part(entry->part), STROKE_AREA };
		chart.plot_count = 1;
	}
	chart_draw(canvas, rect, &chart);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const struct ledger_row *entry = ui_row(ui) ? entry_of(ui, ui_row(ui)) : NULL;
	int spare;
	struct pen note;

	if (!entry) {
		draw_explanation(canvas, rect, why_no_stacks(ui));
		return;
	}
	draw_meters(ui, canvas, layout_meters(&rect, ui->device_count));
	spare = rect.height - (int)page->rows.count - 2;
	if (spare >= MIN_CHART_ROWS)
		draw_selected(ui, canvas, rect_take_bottom(&rect, spare), entry);
	note = pen_at(canvas, rect_inset(rect_take_bottom(&rect, rect.height > 4), 1, 0), 0);
	if (ledger_row_is_smoothed(ui, entry))
		pen_put(&note, INK_DIM,
			"These blocks last for one kernel, so this is their most in the last half "
			"second.");
	else if (entry->meaning)
		pen_put(&note, INK_DIM, entry->meaning);
	draw_table(ui, page, canvas, rect);
}

static void draw_label(const struct cell_of *of, struct pen *pen)
{
	put_ledger_label(pen, entry_of(of->ui, of->row));
}

static void draw_held(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, INK_TEXT | BOLD, of->row->holder.amount.bytes);
}

static void draw_peak(const struct cell_of *of, struct pen *pen)
{
	if (entry_of(of->ui, of->row)->peak != UNKNOWN)
		put_bytes(pen, INK_DIM, entry_of(of->ui, of->row)->peak);
}

/* An owner's is of all that is in use. */
static void draw_share(const struct cell_of *of, struct pen *pen)
{
	const struct ledger_row *entry = entry_of(of->ui, of->row), *above = entry;

	while (is_owner(above))
		above--;
	put_bar(pen, ink_of_part(entry->part), of->row->holder.amount.bytes,
		above->meaning == owner_meaning ? above->bytes : of->page->total.bytes);
}

static bool has_own_curves(const struct cell_of *of)
{
	return !ui_shares_device(of->ui, of->ui->device);
}

static void draw_curve(const struct cell_of *of, struct pen *pen)
{
	const struct ledger_row *entry = entry_of(of->ui, of->row);
	struct chart chart = ui_chart(of->ui, of->ui->device);

	if (entry->series != NO_SERIES)
		sparkline_of_curve(pen, ink_of_part(entry->part), &chart, entry->series);
}

static void open_row(struct ui *ui, int key)
{
	struct ledger_row entry;

	(void)key;
	if (!ui_row(ui))
		return;
	entry = *entry_of(ui, ui_row(ui));
	/* A cache has no stacks, so the list is of more bytes than the row, and must say so. */
	if (entry.scope.by & SCOPE_ONLY_SEGMENTS)
		ui_open(ui, &pool_sites_view, "all of the pool's segments, by who made it grow")
			->scope = entry.scope;
	else if (is_owner(&entry))
		ui_open(ui, &pool_sites_view, entry.label)->owner = xstrdup(entry.label);
	else if (entry.scope.by || entry.meaning == owner_meaning)
		ui_open(ui, &pool_sites_view, entry.label)->scope = entry.scope;
	else
		ui_say(ui, "No stack is behind \"%s\": no call that memtop saw asked for it.",
		       entry.label);
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER }, "enter", "stacks", "list the sites behind the row", open_row },
	{ { 0 } },
};

/* None sorts: the order is the tree's. */
static const struct column *const columns[] = {
	&(const struct column){ "", LABEL_WIDTH, 0, true, draw_label },
	&(const struct column){ "HELD", BYTES_WIDTH, 0, false, draw_held },
	&(const struct column){ "CHANGE", 10, 0, false, draw_change, .applies = has_baseline },
	&(const struct column){ "RUN PEAK", BYTES_WIDTH, 52, false, draw_peak },
	&(const struct column){ "SHARE", 12, 64, true, draw_share },
	&(const struct column){ "OVER TIME", 0, 72, true, draw_curve, .applies = has_own_curves },
	NULL,
};

const struct view pools_view = {
	"Pools", update, draw, columns, { bindings, chart_bindings, list_bindings }
};
