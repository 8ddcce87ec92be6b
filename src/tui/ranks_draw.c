/* What stands around the table of ranks: the header, the selected rank, the footer and dialogs. */
#include <signal.h>
#include <stdio.h>

#include "model/names.h"
#include "tui/chrome.h"
#include "tui/ranks.h"
#include "tui/widgets.h"

#define DETAIL_HEIGHT (STANCE_HOLDERS + 3)
#define MIN_TABLE_HEIGHT 9
#define LABEL_WIDTH 8

/* The job as a whole. */
struct sum {
	const struct digest *first;
	size_t running, troubled, failed;
	uint32_t ooms, step;
	uint64_t duration_ns;
};

static struct sum sum_nodes(const struct ranks *ranks)
{
	struct sum sum = { 0 };

	vec_each(node, &ranks->cluster->nodes) {
		const struct digest *digest = &node->digest;
		bool is_troubled = node_trouble(node, ranks->now_ns);

		sum.troubled += is_troubled;
		if (!node->has_digest || cluster_twin(ranks->cluster, node))
			continue;
		sum.first = sum.first ? sum.first : digest;
		sum.running += digest->is_live && !is_troubled && !digest->has_failed;
		sum.failed += digest->has_failed;
		sum.ooms += digest->failed_ooms;
		sum.duration_ns = MAX(sum.duration_ns, cluster_offset_ns(ranks->cluster, node) +
							       digest->duration_ns);
		sum.step = MAX(sum.step, digest->step);
	}
	return sum;
}

static void draw_header(const struct ranks *ranks, struct canvas *canvas, struct rect rect)
{
	size_t count = ranks->cluster->nodes.count;
	struct pen pen = pen_at(canvas, rect, 0);
	struct sum sum = sum_nodes(ranks);
	char text[64];

	chrome_begin_header(&pen, rect);
	snprintf(text, sizeof(text), " %u OOM ", sum.ooms);
	if (sum.ooms)
		chrome_put_badge(&pen, PAPER_ALERT, 'o', text);
	snprintf(text, sizeof(text), " %zu SILENT ", sum.troubled);
	if (sum.troubled)
		chrome_put_badge(&pen, PAPER_WARNING, '2', text);
	if (!sum.first)
		return;
	chrome_put_name(&pen, rect, sum.first->name);
	snprintf(text, sizeof(text), "%zu nodes", count);
	chrome_put_part(&pen, INK_TEXT, text);
	snprintf(text, sizeof(text), "%zu failed", sum.failed);
	if (sum.failed)
		chrome_put_part(&pen, INK_ALERT | BOLD, text);
	snprintf(text, sizeof(text), "%zu running", sum.running);
	if (sum.running)
		chrome_put_part(&pen, INK_GOOD | BOLD, sum.running == count ? "running" : text);
	else if (!sum.failed && !sum.troubled)
		chrome_put_part(&pen, INK_TEXT | BOLD, sum.first->state.text);
	chrome_put_part(&pen, INK_TEXT, format_clock(sum.duration_ns).text);
	snprintf(text, sizeof(text), "step %u", sum.step);
	if (sum.step)
		chrome_put_part(&pen, INK_TEXT, text);
	if (*sum.first->label)
		chrome_put_part(&pen, INK_WARNING, sum.first->label);
}

static void put_tab(struct pen *pen, int key, const char *name, size_t count, bool is_it)
{
	struct rect place = { pen->x, pen->y, 0, pen_room(pen) > 0 };

	pen_printf(pen, INK_ACCENT, " %c", key);
	pen_printf(pen, is_it ? INK_TEXT | BOLD : INK_DIM, " %s (%zu) ", name, count);
	place.width = pen->x - place.x;
	canvas_hotspot(pen->canvas, place, key, 0);
	if (is_it)
		canvas_paper(pen->canvas, place, PAPER_ACTIVE);
}

/* To be freed. */
static char *describe_instant(const struct ranks *ranks)
{
	const struct cluster *cluster = ranks->cluster;
	const struct placing *worst = ranks->league.all.items;

	if (cluster_is_busy(cluster))
		return xstrdup("seeking…");
	if (cluster->is_looking && cluster->when.kind != WHEN_OOM)
		return when_describe_for_nodes(cluster->when, 0);
	if (!ranks->league.all.count || (!cluster->is_looking && cluster_count_running(cluster)))
		return xstrdup(cluster->is_looking ? "at the OOM" : "now");
	return when_describe_for_nodes(node_shown(&cluster->nodes.items[worst->node])->when,
				       worst->offset_ns);
}

static void draw_tabs(struct ranks *ranks, struct canvas *canvas, struct rect rect)
{
	struct pen pen = pen_at(canvas, rect, 0);
	char *instant = describe_instant(ranks);

	put_tab(&pen, '1', "Ranks", ranks->league.ranks, !ranks->lists_nodes);
	put_tab(&pen, '2', "Nodes", ranks->cluster->nodes.count, ranks->lists_nodes);
	pen_printf(&pen, INK_DIM, " %s, ", ranks->is_in_order ? "in order" : "worst first");
	pen_put(&pen, strcmp(instant, "now") ? INK_WARNING | BOLD : INK_DIM, instant);
	if (ranks->filter.len)
		pen_printf(&pen, INK_ACCENT | BOLD, "  /%s", buf_text(&ranks->filter));
	free(instant);
}

/* The gravest thing that the figures must be read with, or nothing. */
static void put_notice(struct buf *out, const struct ranks *ranks)
{
	vec_each(node, &ranks->cluster->nodes)
		if (!out->len && node_trouble(node, ranks->now_ns))
			buf_printf(out, "%s %s: %s", node->name,
				   node_state_words(node, ranks->now_ns).text,
				   node_trouble(node, ranks->now_ns));
	vec_each(node, &ranks->cluster->nodes) {
		const struct digest *digest = node_shown(node);

		if (!out->len && digest && *digest->shortfall)
			buf_printf(out, "On %s: %s", node->name, digest->shortfall);
		if (!out->len && digest && digest->lost_events)
			buf_printf(out, "On %s, events were lost, so its figures are approximate.",
				   node->name);
		if (!out->len && digest && digest->left_out)
			buf_printf(out,
				   "%s has %u smaller processes, which only its own views list.",
				   node->name, digest->left_out);
	}
	if (!out->len && !job_clock_is_shared(&ranks->cluster->clock))
		buf_puts(out, JOB_CLOCK_NOTE);
}

static void draw_holders(const struct stance *stance, struct canvas *canvas, struct rect rect)
{
	for (int i = 0; i < STANCE_HOLDERS && stance->holders[i].bytes; i++) {
		const struct brief_holder *holder = &stance->holders[i];
		struct pen pen = pen_at(canvas, rect, i), bytes = pen_take(&pen, BYTES_WIDTH);

		put_bytes(&bytes, INK_TEXT, holder->bytes);
		pen_printf(&pen, INK_DIM, "  %-*s ", POOL_WIDTH - 2, holder->pool);
		pen_put(&pen, INK_PYTHON, holder->where);
	}
}

static void draw_detail(const struct ranks *ranks, struct canvas *canvas, struct rect rect)
{
	const struct ranks_row *row = ranks_row(ranks);
	const struct stance *stance = row->placing ? row->placing->stance : NULL;
	struct rect inside = rect_inset(canvas_box(canvas, rect, INK_FAINT, false), 1, 0);
	struct pen pen = pen_at(canvas, rect_inset(rect, 1, 0), 0);
	const char *trouble = node_trouble(row->node, ranks->now_ns);
	struct buf note = { 0 };

	if (stance && stance->rank >= 0)
		pen_printf(&pen, INK_TEXT | BOLD, " rank %d on", stance->rank);
	pen_printf(&pen, INK_ACCENT | BOLD, " %s ", row->node->name);
	if (!stance || (trouble && ranks->lists_nodes)) {
		canvas_paragraph(canvas, inside, INK_TEXT,
				 trouble			  ? trouble
				 : ranks_excuse(ranks, row->node) ? ranks_excuse(ranks, row->node)
								  : "");
		return;
	}
	pen_printf(&pen, INK_DIM, " %s  pid %u  peak %s ", device_name(stance->device).text,
		   stance->pid, format_bytes(stance->peak).text);
	pen = pen_at(canvas, rect_take_top(&inside, 1), 0);
	placing_put_note(&note, row->placing);
	pen_put(&pen, stance->failed_ooms ? INK_ALERT | BOLD : INK_WARNING, buf_text(&note));
	if (stance->leak_bytes_per_s)
		pen_printf(&pen, INK_PYTHON, "  %s", stance->leak_where);
	if (!note.len && row->placing->is_compared)
		pen_printf(&pen, INK_DIM, "%+d%% against the median rank, which holds %s",
			   row->placing->over_median_percent,
			   format_bytes(ranks->league.median).text);
	else if (!note.len)
		pen_put(&pen, INK_DIM, "Its largest holders:");
	buf_free(&note);
	if (stance->failed_ooms && !stance->holders->bytes)
		canvas_paragraph(canvas, inside, INK_DIM,
				 "It holds nothing now. Enter shows its OOM, and o shows every "
				 "rank as it was then.");
	draw_holders(stance, canvas, inside);
}

static void put_hints(const struct ranks *ranks, struct pen *pen)
{
	VEC(struct hint) hints = { 0 };

	for (const struct ranks_key *key = ranks_keys(ranks->dialog); key->act; key++)
		if (key->hint && ranks_key_applies(ranks, key))
			*vec_add(&hints) = (struct hint){ key->keys[0], key->label, key->hint };
	chrome_put_hints(pen, hints.items, hints.count, !ranks->dialog);
	vec_free(&hints);
}

static void draw_footer(const struct ranks *ranks, struct canvas *canvas, struct rect rect)
{
	const struct buf *line =
		ranks->dialog == RANKS_TYPING_WHEN ? &ranks->typed_when : &ranks->filter;
	struct pen pen = pen_at(canvas, rect, 0);

	canvas_clear(canvas, rect);
	canvas_paper(canvas, rect, PAPER_BAR);
	if (ranks->dialog >= RANKS_TYPING_FILTER)
		chrome_put_prompt(&pen, ranks->dialog == RANKS_TYPING_WHEN ? NULL : " Filter: ",
				  buf_text((struct buf *)line));
	else if (ranks->message.len && ranks->now_ns < ranks->message_until_ns)
		pen_printf(&pen, INK_WARNING | BOLD, " %s",
			   buf_text((struct buf *)&ranks->message));
	else if (ranks->open && !ranks->screen && !ranks->dialog)
		pen_printf(&pen, INK_WARNING | BOLD, " Opening %s… esc gives up",
			   ranks->open->name);
	else
		put_hints(ranks, &pen);
}

static const char *title_of(const struct ranks *ranks)
{
	if (ranks->dialog == RANKS_STOP)
		return ranks->proposed_signal == SIGKILL ? "Send it SIGKILL?" : "Send it SIGTERM?";
	return ranks->dialog == RANKS_HELP ? "Keys" : "The job is still running";
}

static void draw_dialog(const struct ranks *ranks, struct canvas *canvas)
{
	static const char words[] =
		"Worst is the first to have had an OOM, then the leak that fills its device "
		"soonest, "
		"then the fullest device. FULL counts every process on the device, and PEAK is the "
		"device's in the whole run. A silent node keeps its last figures, in grey.";
	struct screen_layout layout = layout_screen(canvas->width, canvas->height, false);
	bool is_help = ranks->dialog == RANKS_HELP;
	const struct ranks_key *keys = ranks_keys(is_help ? RANKS_NO_DIALOG : ranks->dialog);
	struct rect within = canvas_rect(canvas), box;
	struct pen title;
	int rows = 0;

	for (const struct ranks_key *key = keys; key->act; key++)
		rows += is_help || ranks_key_applies(ranks, key);
	rect_take_top(&within, layout.header.height);
	rect_take_bottom(&within, layout.footer.height);
	canvas_fade(canvas, within);
	box = rect_centre(within, is_help ? 76 : 60, rows + (is_help ? 7 : 4));
	title = pen_at(canvas, rect_inset(box, 1, 0), 0);
	canvas_clear(canvas, box);
	box = rect_inset(canvas_box(canvas, box, INK_ACCENT, false), 1, 0);
	pen_printf(&title, INK_TEXT | BOLD, " %s ", title_of(ranks));
	rect_take_top(&box, !is_help && box.height > rows);
	for (const struct ranks_key *key = keys; key->act; key++) {
		struct rect row = rect_take_top(&box, is_help || ranks_key_applies(ranks, key));
		struct pen pen = pen_at(canvas, row, 0), label = pen_take(&pen, LABEL_WIDTH);

		if (!is_help)
			canvas_hotspot(canvas, row, key->keys[0], 0);
		pen_printf(&label, INK_ACCENT | BOLD, " %s", key->label);
		pen_put(&pen, INK_TEXT | (!is_help && key == keys ? BOLD : 0), key->help);
	}
	if (is_help && rect_take_top(&box, 1).height)
		canvas_paragraph(canvas, box, INK_DIM, words);
	draw_footer(ranks, canvas, layout.footer);
}

static void draw_list(struct ranks *ranks, struct canvas *canvas)
{
	struct buf notice = { 0 };
	struct screen_layout layout;
	struct pen pen;

	put_notice(&notice, ranks);
	layout = layout_screen(canvas->width, canvas->height, notice.len);
	draw_header(ranks, canvas, layout.header);
	draw_tabs(ranks, canvas, layout.tabs);
	pen = pen_at(canvas, layout.notice, 0);
	pen_printf(&pen, INK_WARNING, " ! %s", buf_text(&notice));
	buf_free(&notice);
	if (ranks_row(ranks) && layout.body.height >= DETAIL_HEIGHT + MIN_TABLE_HEIGHT)
		draw_detail(ranks, canvas, rect_take_bottom(&layout.body, DETAIL_HEIGHT));
	ranks_draw_table(ranks, canvas, layout.body);
	draw_footer(ranks, canvas, layout.footer);
}

void ranks_draw(struct ranks *ranks, struct canvas *canvas)
{
	bool is_typing = ranks->dialog >= RANKS_TYPING_FILTER;

	/* A node that has opened meanwhile waits for the end of the line. */
	if (ranks->screen && !is_typing) {
		screen_draw(ranks->screen, canvas);
	} else {
		ranks_update(ranks);
		draw_list(ranks, canvas);
	}
	if (ranks->dialog && !is_typing)
		draw_dialog(ranks, canvas);
}
