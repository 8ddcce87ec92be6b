#include "store/records.h"

#include "store/columns.h"

static void reset(struct record_history *history)
{
	record_context_reset(&history->rows);
	memset(&history->defs, 0, sizeof(history->defs));
	block_history_reset(&history->blocks);
}

/* Both writes and reads. False if what it reads makes no sense. */
static bool code_other(struct codec *columns, struct record_history *history, unsigned form,
		       struct record *record)
{
	if (form == FORM_ROW) {
		codec_record(&columns[COLUMN_ROWS], &history->rows, record);
		return !columns[COLUMN_ROWS].failed;
	}
	if (form == FORM_FRAME) {
		record->type = RECORD_FRAME;
		column_frame(columns, &history->defs, record);
		return true;
	}
	if (form == FORM_TRACE) {
		record->type = RECORD_TRACE;
		return column_trace(columns, &history->defs, &history->rows, record);
	}
	record->type = RECORD_STACK;
	column_stack(columns, &history->defs, form, record);
	block_history_note_stack(&history->blocks, record->id);
	return form >= FORM_STACK;
}

static unsigned form_of(const struct record_history *history, const struct record *record)
{
	if (record->type == RECORD_STACK)
		return column_stack_form(&history->defs, &record->stack);
	if (record->type == RECORD_FRAME)
		return FORM_FRAME;
	return record->type == RECORD_TRACE && record->trace.depth <= MAX_TRACE_FRAMES ? FORM_TRACE
										       : FORM_ROW;
}

static void put_definition(struct record_writer *writer, unsigned form, struct record record)
{
	if (!writer->codecs[0].out)
		for (int i = 0; i < COLUMN_COUNT; i++)
			writer->codecs[i].out = &writer->columns[i];
	code_other(writer->codecs, &writer->history, form, &record);
}

static void put_other(struct record_writer *writer, const struct record *record)
{
	struct buf *forms = &writer->columns[COLUMN_FORMS];
	unsigned form = form_of(&writer->history, record);

	*buf_reserve(forms, 1) = (char)form;
	forms->len++;
	if (record->type >= RECORD_FIRST_EVENT && record->type < RECORD_TYPE_LIMIT)
		record_put_event(&writer->columns[COLUMN_ROWS], &writer->history.rows.last, record);
	else
		put_definition(writer, form, *record);
}

void records_put(struct record_writer *writer, const struct record *records, size_t count)
{
	size_t bytes = 0;

	for (size_t at = 0; at < count;) {
		if (record_is_of_block(&records[at]))
			at += column_put_blocks(writer->columns, &writer->history.blocks,
						&writer->index, records + at, count - at);
		else
			put_other(writer, &records[at++]);
	}
	for (int i = 0; i < COLUMN_COUNT; i++)
		bytes += writer->columns[i].len;
	writer->bytes = bytes;
}

void records_finish(struct record_writer *writer, struct buf *out)
{
	buf_reserve(out, writer->bytes + (size_t)COLUMN_COUNT * MAX_VARINT_BYTES);
	columns_join(out, writer->columns, COLUMN_COUNT);
	for (int i = 0; i < COLUMN_COUNT; i++)
		writer->columns[i].len = 0;
	writer->bytes = 0;
	reset(&writer->history);
}

void record_writer_free(struct record_writer *writer)
{
	for (int i = 0; i < COLUMN_COUNT; i++)
		buf_free(&writer->columns[i]);
}

void records_open(struct record_reader *reader, const void *bytes, size_t len)
{
	reset(&reader->history);
	reader->failed = false;
	reader->has_columns = columns_are_in(bytes, len);
	if (!reader->has_columns) {
		reader->columns[COLUMN_ROWS] = len ? codec_reader(bytes, len) : (struct codec){ 0 };
	} else if (!columns_split(reader->columns, COLUMN_COUNT, bytes, len)) {
		reader->has_columns = false;
		reader->columns[COLUMN_ROWS] = codec_reader(bytes, len);
		reader->columns[COLUMN_ROWS].failed = true;
	}
}

bool records_get(struct record_reader *reader, struct record *record)
{
	struct codec *forms = &reader->columns[COLUMN_FORMS];
	unsigned form = reader->has_columns ? *forms->at++ : FORM_ROW;
	bool is_sound;

	if (form >= FORM_SETTING) {
		is_sound = column_get_block(reader->columns, &reader->history.blocks, form, record);
	} else {
		memset(record, 0, sizeof(*record));
		is_sound = code_other(reader->columns, &reader->history, form, record);
	}
	if (reader->has_columns && forms->at == forms->end)
		is_sound &= columns_are_used_up(reader->columns, COLUMN_COUNT);
	reader->failed = !is_sound;
	return is_sound;
}
