/* Folded stacks: a line for each, outermost frame first, and then the bytes that it holds. */
#include <ctype.h>
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "analysis/ledger.h"
#include "export/export.h"
#include "export/frame_title.h"
#include "model/heap.h"
#include "model/names.h"
#include "util/text.h"

struct folding {
	struct export_job *job;
	const struct export_machine *machine;
	const struct model *model;
	struct site_cache sites;
	struct call_path path;
	struct buf name;
};

/* The format has no escapes, so a semicolon is spelled out as a control character is. */
static void end_name(struct folding *folding, bool is_last)
{
	struct buf *out = &folding->job->out;
	char *rest = buf_text(&folding->name), *part;
	size_t digits;

	while ((part = strsep(&rest, ";"))) {
		text_put_printable(out, part);
		buf_puts(out, rest ? "\\x3b" : "");
	}
	folding->name.len = 0;
	/* Two numbers at the end of a line are taken for a comparison. */
	digits = out->len;
	while (digits &&
	       (isdigit((unsigned char)out->data[digits - 1]) || out->data[digits - 1] == '.'))
		digits--;
	if (is_last && digits && out->data[digits - 1] == ' ')
		out->data[digits - 1] = '_';
	buf_puts(out, is_last ? " " : ";");
}

static void put_line(struct folding *folding, const struct holder *holder, bool is_approximate)
{
	const struct defs *defs = &folding->model->defs;
	const char *labels = defs_string(defs, defs_stack(defs, holder->key.stack).labels);

	if (folding->machine->node) {
		buf_puts(&folding->name, folding->machine->node);
		end_name(folding, false);
	}
	buf_printf(&folding->job->out, "%s%s;%s%s;", device_name(holder->key.device).text,
		   is_approximate ? " (approximate)" : "",
		   holder->key.source == SOURCE_DRIVER ? holder_pool(holder).text
						       : source_info(holder->key.source)->id,
		   source_is_estimated(folding->model, holder->key.source) ? " (estimated)" : "");
	while (*labels) {
		const char *end = strchrnul(labels, LABEL_SEPARATOR);

		buf_printf(&folding->name, "[%.*s]", (int)(end - labels), labels);
		end_name(folding, false);
		labels = end + !!*end;
	}
	call_path_find(&folding->path, &folding->sites.roles, defs, holder->key.stack,
		       (struct path_style){ 0 });
	if (!folding->path.frames.count)
		*vec_add(&folding->path.frames) =
			holder->key.stack == STACK_OTHER ? OTHER_STACKS : NO_FRAMES;
	for (size_t i = 0; i < folding->path.frames.count; i++) {
		frame_put_title(&folding->name, defs, folding->path.frames.items[i]);
		end_name(folding, i + 1 == folding->path.frames.count);
	}
	buf_printf(&folding->job->out, "%" PRId64 "\n", holder->amount.bytes);
}

/* Returns how many lines it has written. */
static size_t put_machine(struct export_job *job, const struct export_machine *machine)
{
	struct folding folding = { job, machine, report_then(&machine->report) };
	bool is_approximate = machine->is_approximate || machine->report.model->lost_events;
	struct holders holders = { 0 };
	struct shares shares = { 0 };
	size_t lines = 0;

	shares_find(&shares, folding.model, machine->report.moment, NULL,
		    (struct scope){ job->device, machine->report.pid });
	holders_sum(&holders, &folding.sites, &folding.model->defs, &shares, stack_identity);
	vec_each(holder, &holders.all) {
		if (holder->key.kind != TALLY_BLOCKS || holder->amount.bytes <= 0 ||
		    !export_drain(job))
			continue;
		put_line(&folding, holder, is_approximate);
		lines++;
	}
	vec_free(&holders.all);
	vec_free(&shares.all);
	site_cache_free(&folding.sites);
	vec_free(&folding.path.frames);
	buf_free(&folding.name);
	return lines;
}

static char *write_folded(struct export_job *job)
{
	size_t lines = 0;

	vec_each(machine, &job->machines)
		lines += put_machine(job, machine);
	return lines || job->err
		       ? NULL
		       : xstrdup("nothing is held at that instant. Try --at peak, or --at exit.");
}

const struct export_format export_folded = {
	"folded",
	".folded",
	"at https://speedscope.app, or with flamegraph.pl --countname bytes",
	.holds_machines = true,
	.write = write_folded,
};
