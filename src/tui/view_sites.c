/* Which code? By site, and then a site's stacks. */
#include "analysis/frames.h"
#include "model/names.h"
#include "tui/op_views.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define STACKS_COMPARED 200

/* The page has the name as its row had it, which may be cut short. */
static bool is_owners(struct ui *ui, const struct page *page, const struct tally_key *key)
{
	const char *owner = owner_of(&ui->prints->owners, ui->model, key);

	return owner &&
	       strncmp(owner, page->owner, sizeof(((struct ledger_row *)NULL)->label) - 1) == 0;
}

static bool page_keeps(struct ui *ui, const struct page *page, const struct tally_key *key)
{
	const struct defs *defs = &ui->model->defs;

	if (page->stacks.count &&
	    (key->kind != TALLY_BLOCKS ||
	     !table_find(&page->stacks, print_of_frames(ui->prints, defs, key->stack))))
		return false;
	if (page->owner && !is_owners(ui, page, key))
		return false;
	if (page->maker && operator_identity(ui->sites, defs, key) != page->maker)
		return false;
	if (page->stack && print_of_stack(ui->prints, defs, key) != page->stack)
		return false;
	return (!page->site || print_of_site(ui->prints, defs, key) == page->site) &&
	       filter_keeps(&ui->filter, ui->model, key);
}

void page_find_shares(struct ui *ui, struct page *page)
{
	size_t kept = 0;

	if (page == &ui->tabs[TAB_STACKS])
		page->scope.device = ui->all_devices ? ANY_DEVICE : ui->device;
	shares_find(&ui->shares, ui->model, &ui->moment,
		    baseline_in(&ui->baseline, ui->model, ui->prints), page->scope);
	vec_each(share, &ui->shares.all) {
		if (!page_keeps(ui, page, &share->key))
			continue;
		if (share->key.kind == TALLY_BLOCKS)
			amount_add(&page->total, &share->amount);
		if (share != &ui->shares.all.items[kept++])
			ui->shares.all.items[kept - 1] = *share;
	}
	ui->shares.all.count = kept;
}

static void list_holders(struct ui *ui, struct page *page, bool by_site)
{
	page_find_shares(ui, page);
	holders_gather(&ui->holders, ui->sites, &ui->model->defs, &ui->shares,
		       by_site ? site_identity : stack_identity);
	alloc_room(&page->rows, ui->holders.all.count);
	vec_each(holder, &ui->holders.all) {
		holder->identity = (by_site ? print_of_site : print_of_stack)(
			ui->prints, &ui->model->defs, &holder->key);
		vec_add(&page->rows)->holder = *holder;
		if (holder->key.kind != TALLY_BLOCKS)
			amount_add(&page->total, &holder->amount);
	}
	sort_rows(ui, page, 0);
}

void add_site_row(struct ui *ui, struct page *page, const struct holder *holder, size_t index)
{
	struct row row = { *holder, .index = index };

	if (!filter_keeps(&ui->filter, ui->model, &holder->key))
		return;
	row.holder.identity = print_of_site(ui->prints, &ui->model->defs, &holder->key);
	amount_add(&page->total, &holder->amount);
	*vec_add(&page->rows) = row;
}

void sites_update(struct ui *ui, struct page *page)
{
	list_holders(ui, page, true);
}

static void draw_with_source(struct ui *ui, struct page *page, struct canvas *canvas,
			     struct rect rect)
{
	const struct row *row = ui_row(ui);

	if (row && row->holder.key.kind == TALLY_BLOCKS && !row->holder.site.frame &&
	    rect.height > 8)
		draw_explanation(canvas, rect_take_bottom(&rect, 3),
				 why_no_frames(ui, row->holder.site.is_other));
	else if (row)
		draw_source_below(ui, canvas, &rect, page->most_rows + 2, row->holder.site.frame);
	draw_table_page(ui, page, canvas, rect);
}

void act_open_site(struct ui *ui, int key)
{
	const struct row *row = ui_row(ui);
	struct buf crumb = { 0 };
	uint64_t site;

	(void)key;
	if (!row)
		return;
	if (row->holder.key.kind == TALLY_MAPPED_FILE) {
		ui_say(ui, "Mapped, with no stack: %s",
		       model_string(ui->model, row->holder.key.stack));
		return;
	}
	site = row->holder.identity;
	holder_put_line(&crumb, ui->model, &row->holder);
	site_put_calls(&crumb, &ui->model->defs, (struct site){ .inner = row->holder.site.inner },
		       " … ");
	ui_open(ui, &stacks_view, buf_text(&crumb))->site = site;
	buf_free(&crumb);
}

static void next_form(struct ui *ui, int key)
{
	static const struct view *const forms[] = { &sites_view, &tree_view, &callers_view,
						    &flame_view };
	struct page *page = ui_page(ui);
	size_t at = 0;

	while (at < ARRAY_LEN(forms) && forms[at] != page->view)
		at++;
	if (at == ARRAY_LEN(forms))
		page->view = &sites_view;
	else if (key == 'g')
		page->view = &by_operator_view;
	else
		page->view =
			forms[(at + (key == 'V' ? ARRAY_LEN(forms) - 1 : 1)) % ARRAY_LEN(forms)];
	page->list = (struct list){ 0 };
	page->selected = ui->flame_root = page->most_rows = 0;
	ui->is_stale = true;
}

static bool has_source(const struct ui *ui, const struct page *page, unsigned source)
{
	vec_each(usage, &ui->present->usages)
		if ((page->scope.device == ANY_DEVICE || page->scope.device == usage->device) &&
		    usage->sources[source].allocs &&
		    ui_is_of_focus(ui, ui->present, usage->process))
			return true;
	return false;
}

static void next_pool(struct ui *ui, int key)
{
	struct page *page = ui_page(ui);
	unsigned source = page->scope.by & SCOPE_SOURCE ? page->scope.source + 1 : 0;

	(void)key;
	while (source < SOURCE_COUNT && !has_source(ui, page, source))
		source++;
	page->scope.by = source < SOURCE_COUNT ? SCOPE_SOURCE | SCOPE_WITH_SEGMENTS : 0;
	page->scope.source = source % SOURCE_COUNT;
	ui->is_stale = true;
}

const struct binding stacks_tab_bindings[] = {
	{ { 'v', 'V' },
	  "v",
	  "view",
	  "take turns: sites, call tree, callers, flame graph",
	  next_form },
	{ { PRESS_TAB, PRESS_BACK_TAB },
	  "tab",
	  "device",
	  "go to the next device, and then to all of them",
	  act_step_device },
	{ { 'o' }, "o", "pool", "keep to one pool, or to the driver", next_pool },
	{ { 'g' }, "g", "group", "group by operator, or by site again", next_form },
	{ { 0 } },
};

const struct binding site_bindings[] = {
	{ { PRESS_ENTER }, "enter", "stacks", "open the site's stacks", act_open_site, ui_has_row },
	{ { 0 } },
};

const struct column *const site_columns[] = {
	&live_column,	&share_column,	   &change_column, &growth_column,
	&blocks_column, &allocs_column,	   &trend_column,  &device_column,
	&pool_column,	&wide_pool_column, &where_column,  NULL,
};

const struct view sites_view = { "Sites",
				 sites_update,
				 draw_with_source,
				 site_columns,
				 { site_bindings, stacks_tab_bindings, table_bindings },
				 .is_of_blocks = true,
				 .is_plain_list = true };

const struct view pool_sites_view = { "Sites",
				      sites_update,
				      draw_with_source,
				      site_columns,
				      { site_bindings, table_bindings },
				      .is_of_blocks = true,
				      .is_plain_list = true };

/* Notes how many outer frames all the stacks share, so that each row can show where it differs. */
static void update_stacks(struct ui *ui, struct page *page)
{
	struct call_path first = { 0 }, other = { 0 };

	list_holders(ui, page, false);
	page->common_frames = SIZE_MAX;
	for (size_t i = 0; i < MIN(page->rows.count, STACKS_COMPARED); i++) {
		size_t same = 0;

		call_path_find(i ? &other : &first, &ui->sites->roles, &ui->model->defs,
			       page->rows.items[i].holder.key.stack, ui->style);
		while (i && same < MIN(first.frames.count, other.frames.count) &&
		       first.frames.items[same] == other.frames.items[same])
			same++;
		page->common_frames = i ? MIN(page->common_frames, same) : SIZE_MAX;
	}
	vec_free(&first.frames);
	vec_free(&other.frames);
}

static void draw_path(const struct cell_of *of, struct pen *pen)
{
	struct call_path path = { 0 };
	size_t first = 0;

	call_path_find(&path, &of->ui->sites->roles, &of->ui->model->defs,
		       of->row->holder.key.stack, of->ui->style);
	/* With nothing to tell it from, a stack starts at its site. */
	while (first + 1 < path.frames.count && first < of->page->common_frames &&
	       (of->page->common_frames < path.frames.count ||
		path.frames.items[first] != of->row->holder.site.frame))
		first++;
	if (!path.frames.count)
		put_holder(of->ui, pen, &of->row->holder);
	put_labels(of->ui, pen, of->row->holder.key.stack);
	for (size_t i = first; i < path.frames.count && pen_room(pen) > 0; i++) {
		pen_put(pen, INK_FAINT, i > first ? " › " : first ? "… " : "");
		put_frame(of->ui, pen, path.frames.items[i]);
	}
	vec_free(&path.frames);
}

/* The selected stack from its site inwards, or from further out if there is room. */
static void draw_preview(struct ui *ui, struct canvas *canvas, struct rect rect,
			 const struct holder *holder)
{
	struct rect inside = rect_inset(canvas_box(canvas, rect, INK_FAINT, false), 1, 0);
	struct pen pen = pen_at(canvas, rect_inset(rect, 1, 0), 0);
	struct call_path path = { 0 };
	size_t first = 0;

	pen_put(&pen, INK_TEXT | BOLD, " Outermost first ");
	call_path_find(&path, &ui->sites->roles, &ui->model->defs, holder->key.stack, ui->style);
	while (first + MAX(inside.height, 1) < path.frames.count &&
	       path.frames.items[first] != holder->site.frame)
		first++;
	for (size_t i = first; i < MIN(path.frames.count, first + inside.height); i++) {
		pen = pen_at(canvas, inside, (int)(i - first));
		put_stack_line(ui, &pen, path.frames.items[i]);
	}
	vec_free(&path.frames);
}

static void draw_stacks(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	int spare = rect.height - (int)MIN(page->most_rows + 2, (size_t)rect.height / 2);

	if (ui_row(ui) && spare >= 6)
		draw_preview(ui, canvas, rect_take_bottom(&rect, spare), &ui_row(ui)->holder);
	draw_table_page(ui, page, canvas, rect);
}

struct page *open_frames(struct ui *ui, uint32_t stack, const char *crumb)
{
	struct page *page = ui_open(ui, &frames_view, crumb);

	page->frames = print_of_frames(ui->prints, &ui->model->defs, stack);
	page->stack_id = stack;
	return page;
}

void open_stack_of(struct ui *ui, struct tally_key key)
{
	open_frames(ui, key.stack, "")->stack = print_of_stack(ui->prints, &ui->model->defs, &key);
}

static void open_stack(struct ui *ui, int key)
{
	(void)key;
	open_stack_of(ui, ui_row(ui)->holder.key);
}

static void change_style(struct ui *ui, int key)
{
	static const char *const shown[LANGUAGES_COUNT] = { "Python and C frames",
							    "Python frames only", "C frames only" };

	if (key == 'c')
		ui->style.languages = (ui->style.languages + 1) % LANGUAGES_COUNT;
	else
		ui->style.unfolded = !ui->style.unfolded;
	ui_say(ui, "%s, %s.", shown[ui->style.languages],
	       ui->style.unfolded ? "all of them" : "without those that only pass calls along");
	ui->is_stale = true;
}

const struct binding style_bindings[] = {
	{ { 'c' },
	  "c",
	  "Python/C",
	  "show both kinds of frame, Python only, or C only",
	  change_style },
	{ { 'f' },
	  "f",
	  "fold",
	  "unfold the interpreter's, dispatchers' and decorators' frames",
	  change_style },
	{ { 0 } },
};

static const struct binding stack_bindings[] = {
	{ { PRESS_ENTER }, "enter", "frames", "open the stack", open_stack, ui_has_row },
	{ { 0 } },
};

static const struct column path_column = { "CALLS", 0, 0, true, draw_path };

static const struct column *const stack_columns[] = {
	&live_column,	   &share_column,  &change_column, &growth_column,
	&blocks_column,	   &allocs_column, &device_column, &pool_column,
	&wide_pool_column, &path_column,   NULL,
};

const struct view stacks_view = { "Stacks",
				  update_stacks,
				  draw_stacks,
				  stack_columns,
				  { stack_bindings, style_bindings, table_bindings },
				  .is_of_blocks = true };
