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

void herald_oom(struct herald *herald, struct buf *out, const struct model *model,
		const struct incident *incident)
{
	herald->told++;
	if (herald->told_stacks.count < MAX_IN_FULL &&
	    !contains(herald->told_stacks.items, herald->told_stacks.count,
		      incident->first.stack)) {
		*vec_add(&herald->told_stacks) = incident->first.stack;
		buf_puts(out, "\nmemtop: ");
		report_put_incident(out, model, incident);
		buf_puts(out, "\n");
		return;
	}
	buf_printf(out, "memtop: OUT OF MEMORY again on %s (OOM %u, pid %u), ",
		   device_name(incident->first.device).text, incident->number,
		   model_process(model, incident->first.process)->info.pid);
	if (incident_is_kill(incident))
		buf_puts(out, "killed by the kernel.");
	else
		buf_printf(out, "asking for %s%s.",
			   incident_is_lower_bound(incident) ? "at least " : "",
			   format_bytes(incident->requested).text);
	buf_puts(out,
		 herald->told == MAX_IN_BRIEF ? " 'memtop report' has any later ones.\n" : "\n");
}

bool herald_is_due(const struct herald *herald, const struct model *model,
		   const struct incident *incident, bool has_names)
{
	return herald->told < MAX_IN_BRIEF &&
	       (has_names || model->time_ns - incident->first.time_ns > NAMES_PATIENCE_NS);
}

void herald_survivors(struct buf *out, const struct members *members, uint32_t launch)
{
	const struct model *model = members->journal->model;
	size_t count = 0;

	vec_each(member, &members->all) {
		const struct process *process = model_process(model, (*member)->id);

		if (!member_survives(*member, launch) || ++count > MAX_SURVIVORS_NAMED)
			continue;
		if (count == 1)
			buf_printf(out,
				   "memtop: still running, and still watched (memtop attach %u):\n",
				   process->info.pid);
		buf_printf(out, "  %u ", process->info.pid);
		text_put_printable(out, model_string(model, process->info.command));
		buf_puts(out, "\n");
	}
	if (count > MAX_SURVIVORS_NAMED)
		buf_printf(out, "  and %zu more\n", count - MAX_SURVIVORS_NAMED);
}

void herald_free(struct herald *herald)
{
	vec_free(&herald->told_stacks);
}
