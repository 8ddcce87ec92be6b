/* msmemscope's dump as CSV. */
#include <inttypes.h>

#include "export/memscope.h"

#define HEADER                                                                            \
	"ID,Event,Event Type,Name,Timestamp(ns),Process Id,Thread Id,Device Id,Ptr,Attr," \
	"Call Stack(Python),Call Stack(C)\n"

static void put_doubling_quotes(struct buf *out, const char *text)
{
	for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
		buf_add(out, text, quote + 1 - text);
		buf_puts(out, "\"");
	}
	buf_puts(out, text);
}

/* A spreadsheet would run a formula, unless an apostrophe stands before it. */
static void put_field(struct buf *out, const char *text)
{
	char first = text[strspn(text, " ")];
	bool is_formula = first && strchr("=+-@", first);
	bool is_quoted = is_formula || strpbrk(text, "\",;\n");

	buf_puts(out, is_formula ? "\"'" : is_quoted ? "\"" : "");
	put_doubling_quotes(out, text);
	buf_puts(out, is_quoted ? "\"" : "");
}

static void put_row(struct export_job *job, const struct memscope_row *row, void *context)
{
	const char *key = NULL, *value = NULL;
	struct buf *out = &job->out;

	(void)context;
	buf_printf(out, "%" PRId64 ",%s,%s,", row->id, row->event, row->type);
	put_field(out, row->name);
	buf_printf(out, ",%" PRId64 ",%u,%u,%s,%s,", row->time_ns, row->pid, row->tid, row->device,
		   row->ptr);
	for (const char *before = "\"{"; memscope_next_attribute(row, &key, &value); before = ",") {
		buf_puts(out, before);
		buf_puts(out, key);
		buf_puts(out, ":");
		put_doubling_quotes(out, value);
	}
	buf_puts(out, key ? "}\"," : ",");
	put_field(out, row->python);
	buf_puts(out, ",");
	put_field(out, row->native);
	buf_puts(out, "\n");
}

static char *write_csv(struct export_job *job)
{
	buf_puts(&job->out, HEADER);
	memscope_each_row(job, put_row, NULL);
	return NULL;
}

const struct export_format export_memscope_csv = {
	"memscope-csv",
	".csv",
	"with msmemscope's scripts, or as a spreadsheet",
	.has_history = true,
	.runs_to_end = true,
	.write = write_csv,
};
