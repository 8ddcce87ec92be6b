/* What memtop makes of an OOM: its cause, what to try, and the blocks that stand out. */
#include "analysis/frames.h"
#include "tui/views.h"
#include "tui/widgets.h"

struct sentence {
	const char *lead; /* a word before it, under which later lines hang; or "" */
	unsigned lead_ink, ink;
	int rank; /* the higher, the sooner it goes */
	char *text;
	int rows;
	bool is_shown;
};

struct sentences {
	VEC(struct sentence) all;
};

static void add(struct sentences *sentences, int rank, unsigned ink, const char *lead,
		unsigned lead_ink, const char *text)
{
	if (text && *text)
		*vec_add(&sentences->all) =
			(struct sentence){ lead, lead_ink, ink, rank, xstrdup(text) };
}

static void gather(struct sentences *sentences, struct ui *ui, const struct incident *incident,
		   const struct ledger *ledger)
{
	const struct cause *cause = diagnoses_find(&ui->diagnoses, ui->sites, ui->model, incident);
	const struct defs *defs = &ui->model->defs;
	const struct frame *site =
		defs_frame(defs, site_of(ui->sites, defs, incident->first.stack).frame);
	const char *source = frame_source(defs, site);
	struct buf text = { 0 };

	prose_request(&text, incident, ledger);
	add(sentences, 0, INK_TEXT | BOLD, "", 0, buf_text(&text));
	text.len = 0;
	prose_outcome(&text, incident);
	add(sentences, incident->verdict == VERDICT_FAILED ? 7 : 3, INK_DIM, "", 0,
	    buf_text(&text));
	add(sentences, 1, INK_WARNING | BOLD, "", 0, cause->verdict);
	add(sentences, 5, INK_TEXT, "", 0, cause->detail);
	add(sentences, 6, INK_TEXT, "", 0, cause->second_factor);
	add(sentences, 2, INK_DIM, "", 0, cause->doubt);
	vec_each(advice, &cause->advice)
		add(sentences, advice == cause->advice.items ? 3 : 8, INK_TEXT,
		    advice == cause->advice.items ? "Try: " : " or: ", INK_GOOD | BOLD, *advice);
	text.len = 0;
	if (source)
		buf_printf(&text, "Line %u: %s", site->line, source);
	add(sentences, 4, INK_ACCENT, "", 0, buf_text(&text));
	buf_free(&text);
}

static int draw_sentence(struct canvas *canvas, struct rect rect, const struct sentence *sentence)
{
	struct pen pen = pen_at(canvas, rect_take_left(&rect, (int)strlen(sentence->lead)), 0);

	pen_put(&pen, sentence->lead_ink, sentence->lead);
	return canvas_paragraph(canvas, rect, sentence->ink, sentence->text);
}

int draw_findings(struct ui *ui, struct canvas *canvas, struct rect rect,
		  const struct incident *incident, const struct ledger *ledger)
{
	struct sentences sentences = { 0 };
	int total = 0, room = rect.height;

	gather(&sentences, ui, incident, ledger);
	vec_each(sentence, &sentences.all)
		total += sentence->rows =
			draw_sentence(canvas, (struct rect){ .width = rect.width }, sentence);
	for (int rank = 0; rank <= 8; rank++) {
		vec_each(sentence, &sentences.all) {
			if (sentence->rank != rank)
				continue;
			sentence->is_shown = sentence->rows <= room || rank <= 1;
			room -= sentence->is_shown ? sentence->rows : 0;
			/* A second piece of advice makes no sense without the first. */
			room = !sentence->is_shown && *sentence->lead && rank < 8 ? 0 : room;
		}
	}
	vec_each(sentence, &sentences.all) {
		if (sentence->is_shown)
			draw_sentence(canvas, rect_take_top(&rect, sentence->rows), sentence);
		free(sentence->text);
	}
	vec_free(&sentences.all);
	return total;
}

static void draw_blocks(struct ui *ui, struct canvas *canvas, struct rect rect,
			const struct incident *incident, bool are_newest)
{
	const struct evidence *evidence = &incident->evidence;
	const struct block *blocks = are_newest ? evidence->newest.items : evidence->largest.items;
	size_t count = are_newest ? evidence->newest.count : evidence->largest.count;
	struct pen pen = pen_at(canvas, rect, 0);

	pen_put(&pen, INK_DIM | BOLD,
		are_newest ? "NEWEST BLOCKS, AND AGE" : "LARGEST BLOCKS, AND AGE");
	for (size_t i = 0; i < count; i++) {
		struct notable_block block =
			cause_block(ui->sites, ui->model, incident, &blocks[i]);
		struct pen cell;

		pen = pen_at(canvas, rect, (int)i + 1);
		cell = pen_take(&pen, BYTES_WIDTH - 1);
		put_bytes(&cell, INK_TEXT | BOLD, block.holder.amount.bytes);
		cell = pen_take(&pen, 8);
		put_length(&cell, (int64_t)block.age_ns);
		pen_take(&pen, 1);
		put_holder(ui, &pen, &block.holder);
	}
}

void draw_notable_blocks(struct ui *ui, struct canvas *canvas, struct rect rect,
			 const struct incident *incident)
{
	struct rect left =
		rect_take_left(&rect, rect.width >= 70 ? rect.width / 2 - 1 : rect.width);

	rect_take_left(&rect, 2);
	draw_blocks(ui, canvas, left, incident, false);
	draw_blocks(ui, canvas, rect, incident, true);
}
