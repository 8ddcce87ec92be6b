#include "export/writer.h"

#include "analysis/frames.h"
#include "model/names.h"
#include "util/text.h"

#define SMALL_SHARE 1000 /* a holder of less than this part is not worth a line */
#define FRAMES_INNER 20	 /* of a long stack */
#define FRAMES_OUTER 6
#define OWNERS_LISTED 6
#define LABEL_COLUMNS 30

void writer_end_line(struct writer *writer)
{
	while (writer->line.len && writer->line.data[writer->line.len - 1] == ' ')
		writer->line.len--;
	text_put_printable(writer->out, buf_text(&writer->line));
	buf_puts(writer->out, "\n");
	writer->line.len = 0;
}

void writer_line(struct writer *writer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(&writer->line, format, args);
	va_end(args);
	writer_end_line(writer);
}

void writer_free(struct writer *writer)
{
	buf_free(&writer->line);
	site_cache_free(&writer->sites);
	owner_cache_free(&writer->owners);
}

static void put_frame(struct writer *writer, const struct frame *frame)
{
	const struct defs *defs = &writer->model->defs;
	const char *source = frame_source(defs, frame);

	buf_puts(&writer->line, "    ");
	if (frame->kind == FRAME_PYTHON) {
		frame_put_place(&writer->line, defs, frame, true);
		buf_puts(&writer->line, " ");
	}
	frame_put_function(&writer->line, defs, frame);
	if (frame->kind == FRAME_NATIVE && frame->function) {
		buf_puts(&writer->line, "  ");
		frame_put_place(&writer->line, defs, frame, false);
	}
	writer_end_line(writer);
	if (source && *source && frame_role(defs, frame) == FRAME_USER)
		writer_line(writer, "        %s", source);
}

void writer_trace(struct writer *writer, const char *title, uint32_t trace)
{
	const struct defs *defs = &writer->model->defs;
	struct frame_list list = { 0 };
	size_t telling = 0, shown = 0, folded = 0;

	frame_list_add(&list, defs, trace);
	vec_each(frame, &list.frames)
		telling += frame_role(defs, *frame) != FRAME_PLUMBING;
	if (list.frames.count)
		writer_line(writer, "  %s, innermost first:", title);
	vec_each(frame, &list.frames) {
		enum frame_role role = frame_role(defs, *frame);
		bool is_hidden = telling && role == FRAME_PLUMBING;

		if (!is_hidden && ++shown > FRAMES_INNER && shown + FRAMES_OUTER <= telling)
			is_hidden = (*frame)->kind != FRAME_GAP;
		folded += is_hidden;
		if (!is_hidden)
			put_frame(writer, *frame);
	}
	if (folded)
		writer_line(writer, "    (%zu more frame%s, which --json has)", folded,
			    folded == 1 ? "" : "s");
	vec_free(&list.frames);
}

static void put_owners(struct writer *writer, const struct ledger *ledger)
{
	struct owners owners = { 0 };

	owners_find(&owners, &writer->owners, writer->model, ledger->moment, ledger->scope);
	for (size_t i = 0; i < MIN(owners.all.count, OWNERS_LISTED); i++)
		buf_printf(&writer->line, "%s%s %s",
			   i ? ", " : "    Used for: ", owners.all.items[i].name,
			   format_bytes(owners.all.items[i].amount.bytes).text);
	if (owners.all.count > OWNERS_LISTED)
		buf_printf(&writer->line, ", and %zu more", owners.all.count - OWNERS_LISTED);
	if (owners.all.count > 1 ||
	    (owners.all.count && strcmp(owners.all.items[0].name, "other") != 0))
		writer_end_line(writer);
	writer->line.len = 0;
	owners_free(&owners);
}

void writer_ledger(struct writer *writer, const struct ledger *ledger, const struct usage *usage)
{
	struct ledger_rows rows = { 0 };

	ledger_rows(&rows, writer->model, ledger, usage);
	buf_printf(&writer->line, "  %s", device_name(ledger->device).text);
	if (ledger->capacity != UNKNOWN)
		buf_printf(&writer->line, ", %s", format_bytes(ledger->capacity).text);
	writer_line(writer, "%*s %10s %10s", MAX(LABEL_COLUMNS + 4 - (int)writer->line.len, 0), "",
		    "held", "peak");
	vec_each(row, &rows.all) {
		int indent = 2 * (int)strlen(row->branches);

		writer_line(writer, "    %*s%-*s %10s %10s", indent, "", LABEL_COLUMNS - indent,
			    row->label, format_bytes(row->bytes).text,
			    row->peak == UNKNOWN ? "" : format_bytes(row->peak).text);
	}
	vec_free(&rows.all);
	put_owners(writer, ledger);
}

void writer_holder(struct writer *writer, const struct holder *holder)
{
	buf_printf(&writer->line, "    %9s %8s  %-7s  ", format_bytes(holder->amount.bytes).text,
		   format_count(holder->amount.blocks).text, holder_pool(holder).text);
	holder_put_line(&writer->line, writer->model, holder);
	if (holder->key.kind == TALLY_MAPPED_FILE)
		buf_puts(&writer->line, " (mapped)");
	else
		holder_put_calls(&writer->line, writer->model, holder, " > ");
	if (holder->amount.growth * 100 > holder->amount.bytes)
		buf_printf(&writer->line, "  (%s/s)", format_change(holder->amount.growth).text);
	writer_end_line(writer);
}

/* The line of code, or the file's path, or "". */
static const char *holder_detail(const struct model *model, const struct holder *holder)
{
	const char *source =
		frame_source(&model->defs, defs_frame(&model->defs, holder->site.frame));

	if (holder->key.kind == TALLY_MAPPED_FILE)
		return model_string(model, holder->key.stack);
	return source ? source : "";
}

size_t writer_count_listed(const struct writer *writer, const struct holders *holders, size_t top)
{
	size_t count = top ? MIN(top, holders->all.count) : holders->all.count;
	int64_t total = 0;

	vec_each(holder, &holders->all)
		total += holder->amount.bytes;
	while (top && !writer->lists_small && count > 1 &&
	       holders->all.items[count - 1].amount.bytes < total / SMALL_SHARE)
		count--;
	return count;
}

void writer_holders(struct writer *writer, const struct moment *moment, struct scope scope,
		    size_t top)
{
	struct holders holders = { 0 };
	const char *previous = "";
	int64_t rest = 0;
	size_t listed;

	holders_find(&holders, &writer->sites, writer->model, moment, scope);
	listed = writer_count_listed(writer, &holders, top);
	if (listed)
		writer_line(writer, "    %9s %8s  %-7s  %s", "LIVE", "BLOCKS", "POOL", "WHERE");
	for (size_t i = 0; i < listed; i++) {
		const char *detail = holder_detail(writer->model, &holders.all.items[i]);

		writer_holder(writer, &holders.all.items[i]);
		if (*detail && strcmp(detail, previous) != 0)
			writer_line(writer, "%35s%s", "", detail);
		previous = detail;
	}
	for (size_t i = listed; i < holders.all.count; i++)
		rest += holders.all.items[i].amount.bytes;
	if (rest)
		writer_line(writer, "    %9s in %zu more", format_bytes(rest).text,
			    holders.all.count - listed);
	vec_free(&holders.all);
}

void writer_caveats(struct writer *writer, const char *prefix)
{
	struct caveats caveats = { 0 };

	caveats_find(&caveats, writer->model);
	vec_each(text, &caveats.all)
		writer_line(writer, "%s%s", prefix, *text);
	caveats_free(&caveats);
}
