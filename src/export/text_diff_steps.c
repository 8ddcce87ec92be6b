#include "analysis/waste_words.h"
#include "export/report_diff.h"

#define CODE_COLUMN 59

static void put_operator(struct writer *writer, const struct model *model, struct site_cache *sites,
			 const struct op_entry *entry)
{
	struct site site = site_of(sites, &model->defs, entry->stack);

	buf_puts(&writer->line, op_name(model, entry->name));
	if (site.frame) {
		buf_puts(&writer->line, " at ");
		site_put_line(&writer->line, &model->defs, site);
	}
}

static void put_side(struct writer *writer, const char *title, const struct step_side *side,
		     struct site_cache *sites)
{
	const struct sequence *sequence = side->sequence;
	const char *caveat = sequence_caveat(side->model, sequence);

	buf_printf(&writer->line, "  %-7s ", title);
	sequence_put_name(&writer->line, sequence);
	buf_printf(&writer->line, ", %s operators from %s to %s, with a peak of %s in #%u ",
		   format_count((int64_t)sequence->entries.count).text,
		   format_bytes(sequence->start_level).text, format_bytes(side->end_level).text,
		   format_bytes(side->peak).text, side->peak_at + 1);
	put_operator(writer, side->model, sites, &sequence->entries.items[side->peak_at]);
	writer_end_line(writer);
	if (caveat)
		writer_line(writer, "          Note: %s.", caveat);
}

static void put_number(struct writer *writer, uint32_t at)
{
	if (at == UNPAIRED)
		buf_printf(&writer->line, " %7s", "-");
	else
		buf_printf(&writer->line, " %7u", at + 1);
}

static void put_change(struct writer *writer, const int64_t figures[DIFF_SIDES])
{
	buf_printf(&writer->line, " %11s",
		   pair_change(figures) ? format_change(pair_change(figures)).text : ".");
}

/* shown is the line of code that the row above had. */
static void put_pair(struct writer *writer, const struct step_diff *diff,
		     const struct op_pair *pair, struct site_cache sites[DIFF_SIDES],
		     const char **shown)
{
	int side = pair_side(pair);
	const struct model *model = diff->sides[side].model;
	const struct op_entry *entry = pair_entry(diff, pair);
	uint32_t frame = site_of(&sites[side], &model->defs, entry->stack).frame;
	const char *source = frame_source(&model->defs, defs_frame(&model->defs, frame));

	put_number(writer, pair->at[DIFF_BEFORE]);
	put_number(writer, pair->at[DIFF_AFTER]);
	put_change(writer, pair->allocated);
	put_change(writer, pair->freed);
	put_change(writer, pair->level);
	buf_puts(&writer->line, "   ");
	put_operator(writer, model, &sites[side], entry);
	if (pair->at[!side] == UNPAIRED)
		buf_puts(&writer->line, side == DIFF_BEFORE ? "  (gone)" : "  (new)");
	writer_end_line(writer);
	if (source && (!*shown || strcmp(source, *shown) != 0))
		writer_line(writer, "%*s%s", CODE_COLUMN, "", source);
	*shown = source;
}

static void put_pairs(struct writer *writer, const struct step_diff *diff, size_t top,
		      struct site_cache sites[DIFF_SIDES])
{
	size_t count, *listed = step_diff_largest(diff, top, &count);
	const char *shown = NULL;

	writer_line(writer, " %7s %7s %11s %11s %11s   %s", "#BEFORE", "#AFTER", "ALLOCATES",
		    "FREES", "THEN HOLDS", "OPERATOR");
	for (size_t i = 0; i < count; i++)
		put_pair(writer, diff, &diff->pairs.items[listed[i]], sites, &shown);
	if (count < diff->differing)
		writer_line(writer, "  (%zu smaller differences, which --top 0 lists)",
			    diff->differing - count);
	free(listed);
}

void text_diff_steps(struct writer *writer, const struct diff_report *report)
{
	const struct step_diff *diff = report->steps;
	struct site_cache sites[DIFF_SIDES] = { 0 };

	if (diff || report->why_no_steps)
		writer_end_line(writer);
	if (!diff) {
		if (report->why_no_steps)
			writer_line(writer, "Operators are not compared: %s.",
				    report->why_no_steps);
		return;
	}
	writer_line(writer, "Operator by operator:");
	put_side(writer, "Before:", &diff->sides[DIFF_BEFORE], &sites[DIFF_BEFORE]);
	put_side(writer, "After:", &diff->sides[DIFF_AFTER], &sites[DIFF_AFTER]);
	writer_line(writer, "  %s are in both, %s are gone and %s are new. Memory differs at %s.",
		    format_count((int64_t)step_diff_paired(diff)).text,
		    format_count((int64_t)diff->sides[DIFF_BEFORE].unpaired).text,
		    format_count((int64_t)diff->sides[DIFF_AFTER].unpaired).text,
		    diff->differing ? format_count((int64_t)diff->differing).text : "none");
	if (diff->differing)
		put_pairs(writer, diff, report->top, sites);
	for (int side = 0; side < DIFF_SIDES; side++)
		site_cache_free(&sites[side]);
}
