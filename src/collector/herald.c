#include "collector/herald.h"

#include "export/report.h"
#include "model/names.h"
#include "util/text.h"

#define NAMES_PATIENCE_NS (2 * SECOND)
#define MAX_IN_FULL 8 /* a server that survives its OOMs must not drown in our reports */
#define MAX_IN_BRIEF 64
#define MAX_SURVIVORS_NAMED 8

static bool contains(const uint32_t *items, size_t count, uint32_t wanted)
{
	for (size_t i = 0; i < count; i++)
		if (items[i] == wanted)
			return true;
	return false;
}

static void tell(struct herald *herald, struct buf *out, const struct model *model,
		 const struct incident *incident)
{
	*vec_add(&herald->told_numbers) = incident->number;
	if (herald->told_stacks.count < MAX_IN_FULL &&
	    !contains(herald->told_stacks.items, herald->told_stacks.count,
		      incident->first.stack)) {
		*vec_add(&herald->told_stacks) = incident->first.stack;
		buf_puts(out, "\nmemtop: ");
		report_put_incident(out, model, incident);
		buf_puts(out, "\n");
		return;
	}
	buf_printf(out, "memtop: OUT OF MEMORY again on %s (OOM %u, pid %u), asking for %s.%s\n",
		   device_name(incident->first.device).text, incident->number,
		   model_process(model, incident->first.process)->info.pid,
		   format_bytes(incident->requested).text,
		   herald->told_numbers.count == MAX_IN_BRIEF
			   ? " 'memtop report' has any later ones."
			   : "");
}

void herald_ooms(struct herald *herald, struct buf *out, const struct model *model, bool has_names)
{
	vec_each(incident, &model->incidents) {
		if (herald->told_numbers.count >= MAX_IN_BRIEF)
			return;
		if (!incident_is_alarming(incident, herald->tells_recovered) ||
		    contains(herald->told_numbers.items, herald->told_numbers.count,
			     incident->number))
			continue;
		if (has_names || model->time_ns - incident->first.time_ns > NAMES_PATIENCE_NS)
			tell(herald, out, model, incident);
	}
}

void herald_survivors(struct buf *out, const struct members *members)
{
	const struct model *model = members->journal->model;

	if (!members->all.count)
		return;
	buf_printf(out, "memtop: still running, and still watched (memtop attach %d):\n",
		   (int)members->all.items[0]->pid);
	for (size_t i = 0; i < MIN(members->all.count, MAX_SURVIVORS_NAMED); i++) {
		const struct process *process = model_process(model, members->all.items[i]->id);

		buf_printf(out, "  %u ", process->info.pid);
		text_put_printable(out, model_string(model, process->info.command));
		buf_puts(out, "\n");
	}
	if (members->all.count > MAX_SURVIVORS_NAMED)
		buf_printf(out, "  and %zu more\n", members->all.count - MAX_SURVIVORS_NAMED);
}

void herald_free(struct herald *herald)
{
	vec_free(&herald->told_numbers);
	vec_free(&herald->told_stacks);
}
